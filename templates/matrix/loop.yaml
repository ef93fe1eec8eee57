# The main loop's parameters. A direction puts its own before and after them.
parameters:
  tile_depth: {about: terms of each sum in one step, tag: d, choices: [8, 16, 32, 64]}
  block_size: {about: threads in a block, tag: b, choices: [64, 128, 256, 512]}
  blocks_per_unit: {about: resident blocks to leave registers for, tag: r, range: [1, 16]}
  copies:
    about: async where the chip copies to shared memory by itself; otherwise registers
    choices: [async, registers]
    default: async
  stages: {about: steps that shared memory holds, tag: s, range: [1, 8], default: 2}
