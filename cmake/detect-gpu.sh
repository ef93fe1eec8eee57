#!/bin/sh
# Prints the preset and the target for this machine's first GPU, or "host".

is_known() {
    grep -q "Target(\"$1\"" "$(dirname "$0")/../codegen/targets.py"
}

nvidia=sm_$(nvidia-smi --query-gpu=compute_cap --format=csv,noheader 2>/dev/null | head -n 1 | tr -dc 0-9)
amd=$(rocm_agent_enumerator 2>/dev/null | grep -v gfx000 | head -n 1)

if is_known "$nvidia" && command -v nvcc >/dev/null; then
    echo "nvidia $nvidia"
elif is_known "$amd"; then
    echo "amd $amd"
else
    echo "No GPU that Kiln knows, with its compiler on the PATH: using the host platform." >&2
    echo host
fi
