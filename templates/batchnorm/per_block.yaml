summary: >
  One block, or one cluster, for each slab of channels sweeps it twice: the second time from its
  registers and the caches. It needs no workspace, which suits small problems.
extends: sweeps.yaml
derived:
  planes: "[sums, 2] | min"
  shared_bytes: slab_memory_bytes + 16
