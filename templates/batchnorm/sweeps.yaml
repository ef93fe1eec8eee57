# What the templates that sweep through registers add.
extends: common.yaml
parameters:
  depth: {about: steps whose loads are in flight together, tag: d, range: [1, 16], default: 4}
  threads_per_unit:
    about: resident threads to leave registers for
    tag: t
    range: [64, 2048]
    step: 64
    default: 512
derived:
  blocks_per_unit: "[threads_per_unit // block_size, 1] | max"
  shared_bytes: slab_memory_bytes
