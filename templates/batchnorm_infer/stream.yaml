summary: >
  One sweep through registers. Each block works out the terms of its own slab of channels.
extends: ../batchnorm/sweeps.yaml
