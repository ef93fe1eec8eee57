# What every template but the general one has.
types: [f16, bf16, f32, f64, f16_f32, bf16_f32]
parameters:
  mode:
    about: the kernels to build; max also serves min, and avg also serves sum
    choices: [max, avg, both]
    default: both
  block_size: {about: threads in a block, tag: b, choices: [64, 128, 256, 512], default: 128}
  threads_per_unit: {about: to leave registers for, tag: t, range: [256, 2048], default: 1024}
  vector: {about: elements of dx that a thread stores together, tag: v, choices: [1, 2, 4, 8]}
derived:
  blocks: "[threads_per_unit // block_size, 1] | max"
  wide_blocks: "[blocks * 2 // 3, 1] | max" # 64-bit indices take more registers
  # The start of each test line, and the flags that reach each path of the instance.
  line: '"pool-bwd --dtype %s --type dy=%s" % (types.dx, types.dy)'
  variants: >-
    (["--indices plane", "--indices window --type indices=u8", "--mode min --type indices=i64"]
     if mode != "avg" else []) +
    (["--mode avg", "--mode avg --exclude-pad", "--mode sum"] if mode != "max" else [])
