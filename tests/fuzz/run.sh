#!/usr/bin/env bash
# Usage: tests/fuzz/run.sh READER [SECONDS], after the build that docs/building.md describes.
# The corpus and any failing input stay in build/fuzz/READER.
set -euo pipefail
cd "$(dirname "$0")/../.."

reader=${1:?name a reader: problem_lines, import, npy or tunings}
folder=build/fuzz/$reader
mkdir -p "$folder/corpus"
exec "build/fuzz/bin/fuzz-$reader" -max_total_time="${2:-600}" -timeout=10 -max_len=8192 \
    -print_final_stats=1 -dict="tests/fuzz/$reader.dict" -artifact_prefix="$folder/" \
    "$folder/corpus" "tests/fuzz/seeds/$reader"
