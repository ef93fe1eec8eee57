summary: >
  Many blocks share each slab of channels, in separate kernels: partial sums, their merge, and dx,
  after a sampled mean and its merge if the statistics are recomputed. No block waits for another.
extends: sweeps.yaml
