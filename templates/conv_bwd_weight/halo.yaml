# What the templates of small groups and of stems have in common. runtime/conv/weights/halo/args.h
# defines the words.
parameters:
  tiles: {about: "of a job's columns: 16 rows each on the matrix cores", tag: t, range: [1, 32]}
  block_size: {about: threads in a block, tag: b, range: [64, 1024], step: 64, default: 256}
  shared_kb: {about: shared memory for a block, tag: s, range: [16, 227]}
  stages: {about: tiles that it holds, tag: p, range: [2, 6], default: 2}
derived:
  element_bytes: types.x.bytes
  stage_bytes: shared_kb * 1024 // stages // 128 * 128
  shared_bytes: stages * stage_bytes
  # AMD's chips have 64 KB in a compute unit, and NVIDIA's up to 228.
  blocks_per_unit: "[228 // (shared_kb + 1), [640 // block_size, 1] | max] | min if shared_kb > 64 else 1"
