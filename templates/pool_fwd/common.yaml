# What every pooling template has.
parameters:
  mode:
    about: what a window is reduced to
    choices: [max, avg, min, absmax, sum, norm1, norm2]
  block_size: {about: threads in a block, tag: b, choices: [64, 128, 256, 512], default: 256}
derived:
  selects: mode in ("max", "min", "absmax")
  has_full: selects
  plain_blocks: "[threads_per_unit // block_size, 1] | max"
  full_blocks: "[full_threads_per_unit | default(0) // block_size, 1] | max"
  # The start of each test line, and the flags that reach each kernel of the instance.
  line: '"pool-fwd --dtype %s --mode %s" % (types.x, mode)'
  variants: >-
    ["", "--indices plane", "--indices window --type indices=u8 --nan ignore"] if selects else
    ["", "--exclude-pad" if mode == "avg" else "", ""]
  wide_outputs: >-
    ("--type y=f32 " if types.x.bytes == 2 else "") ~
    ("--indices plane --type indices=i64" if selects else "")
