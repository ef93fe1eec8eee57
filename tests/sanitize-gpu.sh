#!/usr/bin/env bash
# Runs every instance's tile tests under compute-sanitizer's memcheck and racecheck, after a build with
# the nvidia preset. Usage: tests/sanitize-gpu.sh LOG-FOLDER [PROCESSES-FOR-EACH-TOOL]
set -euo pipefail
logs=$1
processes=${2:-4}
mkdir -p "$logs"

# Each process takes whole instances, so that it loads few kernels.
cat generated/nvidia/*/tile_tests.txt |
    awk -v parts="$processes" -v logs="$logs" \
        '$NF != last { part++; last = $NF } { print > (logs "/part" part % parts ".txt") }'

for part in "$logs"/part*.txt; do
    for tool in memcheck racecheck; do
        compute-sanitizer --tool "$tool" --error-exitcode 1 build/nvidia/bin/kiln-bench suite "$part" \
            --no-time --no-verify --guard 0 >"${part%.txt}.$tool.log" 2>&1 &
    done
done

status=0
for job in $(jobs -p); do
    wait "$job" || status=1
done
grep -E '^runs:|SUMMARY' "$logs"/*.log
exit "$status"
