#!/bin/sh
# Prints the preset and the targets for the GPU that a program started here would get, or "host".
# The vendors' tools list every GPU, so the variables that hide some from programs are applied here.
# Where those do not settle which one it is, all that it might be are targets.

# Keeps the lines that a list such as "2,0" selects, in its order. Like the runtimes, it stops at an
# entry that names no line. A UUID leaves the choice open, and makes it keep all and fail.
select_lines() {
    awk -v list="$1" '
        { lines[NR - 1] = $0 }
        END {
            if (list ~ /GPU-|MIG-/) { for (n = 0; n < NR; n++) print lines[n]; exit 1 }
            gsub(/ /, "", list)
            count = split(list, entries, ",")
            for (n = 1; n <= count && (entries[n] in lines); n++) print lines[entries[n]]
        }'
}

query_nvidia() {
    nvidia-smi --query-gpu="$1" --format=csv,noheader 2>/dev/null
}

nvidia_chips() {
    all=$(query_nvidia compute_cap | sed -n 's/^\([0-9]*\)[.]\([0-9]\).*/sm_\1\2/p')
    first=${CUDA_VISIBLE_DEVICES-0}
    first=${first%%,*}
    case $first in
    GPU-*) echo "$all" | select_lines "$(query_nvidia uuid | awk -v start="$first" \
        'index($0, start) == 1 { print NR - 1 }')" ;;
    *)
        chips=$(echo "$all" | select_lines "$first")
        echo "$chips"
        # CUDA counts from the fastest GPU, in an order of its own, unless it is told otherwise.
        [ -z "$chips" ] || [ "${CUDA_DEVICE_ORDER-}" = PCI_BUS_ID ] || echo "$all"
        ;;
    esac
}

rocm_bin=${ROCM_PATH:-/opt/rocm}/bin

# ROCr's variable applies first, and HIP counts among the GPUs that it leaves.
amd_chips() {
    chips=$(PATH=$PATH:$rocm_bin rocm_agent_enumerator 2>/dev/null | grep -o '^gfx[0-9a-f]*' |
        grep -v gfx000)
    first=${HIP_VISIBLE_DEVICES-${CUDA_VISIBLE_DEVICES-0}}
    if [ "${ROCR_VISIBLE_DEVICES+set}" ] &&
        ! chips=$(echo "$chips" | select_lines "$ROCR_VISIBLE_DEVICES"); then
        [ -z "$(echo "$chips" | select_lines "${first%%,*}")" ] || echo "$chips"
    else
        echo "$chips" | select_lines "${first%%,*}"
    fi
}

# Prints the platform with the chips that Kiln knows among those given, or says why it cannot.
choose() {
    platform=$1
    targets=
    for chip in $(echo "$2" | awk '!seen[$0]++'); do
        if grep -q "Target(\"$chip\"" "$(dirname "$0")/../codegen/targets.py"; then
            targets=$targets,$chip
        else
            echo "This machine has a $chip GPU, which Kiln has no kernels for;" \
                "docs/platforms.md lists the chips." >&2
        fi
    done
    [ -n "$targets" ] || return 1
    if [ "$platform" = nvidia ] && ! command -v nvcc >/dev/null; then
        echo "This machine has a ${targets#,} GPU, but nvcc is not on the PATH." >&2
        return 1
    fi
    if [ "$platform" = amd ] && ! command -v rocm_agent_enumerator >/dev/null; then
        echo "This machine has a ${targets#,} GPU, but $rocm_bin is not on the PATH." >&2
        return 1
    fi
    echo "$platform ${targets#,}"
}

if ! choose nvidia "$(nvidia_chips)" && ! choose amd "$(amd_chips)"; then
    echo "No usable GPU is visible: building for the host platform, which runs on the CPU." >&2
    echo host
fi
