# What the channels-last templates for depthwise layers and small groups have in common.
# runtime/conv/correlation/grouped/args.h defines the words.
extends: ../../conv_fusion/epilogue.yaml
parameters:
  run: {about: targets that a thread makes along a row, tag: r, range: [1, 16]}
  block_size: {about: threads in a block, tag: b, range: [64, 512], step: 64, default: 128}
  blocks_per_unit: {about: that its registers must allow, tag: u, range: [1, 16], default: 4}
  whole_inputs: {about: it leaves a residual to a child plan, choices: [0], default: 0}
derived:
  element_bytes: types.source.bytes
