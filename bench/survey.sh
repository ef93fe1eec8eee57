#!/bin/sh
# Usage: bench/survey.sh BUILD [SUITE...], from the top of the tree; `make survey` builds and calls it.
# A first day on a new card: tests, a verified sweep, refitted costs, a tuning file, the peers and a
# report, in BUILD/survey.tar.gz. A stage that fails does not stop the others, since its log is worth
# the most. A second call takes up the stages that have not passed.
set -u

build=${1:?name the folder of a build, such as build/amd}
shift
[ $# -gt 0 ] || set -- bench/suites/*.txt
bench=$build/bin/kiln-bench
folder=$build/survey
if [ ! -x "$bench" ]; then
    echo "There is no $bench; run make build first." >&2
    exit 2
fi
mkdir -p "$folder"
failed=
stamp=$(cat "$bench" "$@" | cksum)

# A stage's mark holds for one program and one set of suites.
stage() {
    name=$1
    shift
    [ "$(cat "$folder/$name.passed" 2>/dev/null)" != "$stamp" ] || return 0
    echo "$name: see $folder/$name.log"
    rm -f "$folder/$name.passed"
    if "$@" >"$folder/$name.log" 2>&1; then
        echo "$stamp" >"$folder/$name.passed"
    else
        failed="$failed $name"
    fi
}

describe_machine() {
    git describe --always --dirty
    uname -sr
    grep -E '^(KILN_|CMAKE_(C|HIP|CUDA)_COMPILER:)' "$build/CMakeCache.txt"
    grep -h '_COMPILER_VERSION "' "$build"/CMakeFiles/*/CMake*Compiler.cmake
}

describe_machine >"$folder/machine.txt" 2>&1
stage tests ctest --test-dir "$build" --output-on-failure
stage sweep "$bench" suite "$@" --csv "$folder/sweep.csv"
stage fit "$bench" fit "$folder/sweep.csv" --cross-validate
stage tune "$bench" tune "$@" --output "$folder/tunings.txt"

python=${KILN_TORCH_PYTHON:-python3}
if "$python" -c 'import torch, sys; sys.exit(not torch.cuda.is_available())' 2>/dev/null; then
    stage peers "$python" -m bench.peers measure "$@" --csv "$folder/peers.csv"
else
    echo "peers: left out, as $python has no PyTorch for this GPU; KILN_TORCH_PYTHON names another."
fi
"$bench" report "$folder"/*.csv --output "$folder/report.html" || failed="$failed report"

tar -czf "$folder.tar.gz" -C "$build" survey || exit
echo "Read $folder/report.html, copy $folder/tunings.txt into tunings/, and send in $folder.tar.gz."
if [ -n "$failed" ]; then
    echo "These stages failed:$failed" >&2
    exit 1
fi
