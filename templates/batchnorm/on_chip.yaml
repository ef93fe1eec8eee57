summary: >
  One persistent kernel that reads its data once. A team of blocks holds a slab of channels in shared
  memory while it exchanges sums, and loads the next slab into the space that writing results frees.
extends: common.yaml
parameters:
  shared_kb: {about: shared memory for a block, tag: s, range: [8, 227]}
derived:
  planes: 2 if shared_kb * 1024 >= 800 * block_size else 1 # where the ring can spare the room
  # The usual width also has room for whole rows of up to 480 bytes.
  most_slab_bytes: 480 if slab_bytes == 128 else 2 * slab_bytes
  step_bytes: block_size * vector * (types.x.bytes + result.bytes * (loads_dy + takes_residual))
  beside_ring_bytes: slab_memory_bytes + 16
  depth: (shared_kb * 1024 - beside_ring_bytes) // step_bytes
  shared_bytes: depth * step_bytes + beside_ring_bytes
  # No more than leave each thread 128 registers.
  blocks_per_unit: "[[228 // (shared_kb + 1), 512 // block_size] | min, 1] | max"
rules:
  - require: 2 <= depth <= 64
    blame: shared_kb
    message: >-
      {{ shared_kb }} KB holds {{ [depth, 0] | max }} steps of {{ step_bytes }} bytes beside the sums;
      change it or block_size so that it holds 2 to 64
