summary: >
  Many blocks share each slab of channels, in separate kernels: partial sums, their merge, and the
  results. No block waits for another, and an all-reduce across devices can follow the merge.
extends: sweeps.yaml
derived:
  takes_uneven: false
