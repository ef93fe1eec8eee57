#!/usr/bin/env bash
# Runs every instance under compute-sanitizer, after a build with the nvidia preset: memcheck on all of
# its tile tests, and the much slower racecheck on the third and fourth.
# Usage: tests/sanitize-gpu.sh LOG-FOLDER [PROCESSES-FOR-EACH-TOOL]
set -euo pipefail
logs=$1
parts=${2:-4}
mkdir -p "$logs"

# A line ends in its instance. Each process takes whole instances, so that it loads few kernels.
awk -v parts="$parts" -v logs="$logs" '
    $NF != last { part = (part + 1) % parts; last = $NF; count = 0 }
    { count++; print > (logs "/memcheck." part ".txt") }
    count == 3 || count == 4 { print > (logs "/racecheck." part ".txt") }
' generated/nvidia/*/tile_tests.txt

processes=()
for suite in "$logs"/*check.*.txt; do
    tool=$(basename "$suite" | cut -d. -f1)
    compute-sanitizer --tool "$tool" --error-exitcode 1 build/nvidia/bin/kiln-bench suite "$suite" \
        --no-time --no-verify --guard 0 >"${suite%.txt}.log" 2>&1 &
    processes+=($!)
done

status=0
for process in "${processes[@]}"; do
    wait "$process" || status=1
done
grep -E '^runs:|SUMMARY' "$logs"/*.log
exit "$status"
