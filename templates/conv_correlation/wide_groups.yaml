summary: >
  Channels-last groups of any multiple of 8 channels, with any window, stride and dilation. A block
  has the weights of 32 filters, and a wave loads its pixels straight into the operands of products.
extends: ../conv_fusion/epilogue.yaml
types: [f16, bf16]
targets: [nvidia, cdna]
parameters:
  taps: {about: along a row for which it loads the sources at once, tag: t, range: [1, 5], default: 3}
  block_size: {about: threads in a block, tag: b, range: [128, 512], step: 128, default: 384}
  blocks_per_unit: {about: that its registers must allow, tag: u, range: [1, 8], default: 1}
  shared_kb: {about: for a block's weights, tag: s, range: [4, 100], default: 36}
  whole_inputs: {about: it leaves a residual to a child plan, choices: [0], default: 0}
  statistics: {about: and these too, choices: [0], default: 0}
derived:
  shared_bytes: shared_kb * 1024
tests: |
  {% from "conv_correlation/tests.j2" import start, channels %}
  {% from "conv_fusion/tests.j2" import fused %}
  {% set line = start(operation, types) ~ " --layout nhwc" %}
  {% for extra in (-1, 0, 1) %}
    {{ line }} {{ channels(operation, 1, 32 + 8 * extra, 32 - 8 * extra, "3,%d" % (11 + extra), 2) }} --window 2,{{ [taps + extra, 1] | max }} --pad 1,1
  {% endfor %}
  {{ line }} {{ channels(operation, 3, 8, 16, "7,6", 3) }} --window 3,3 --stride 2,2 --pad 1,1 --split-k 1,2
  {{ line }} {{ channels(operation, 2, 16, 8, "9,8", 2) }} --window 2,3 --stride 3,2 --dilation 2,4 --pad 3,5
  {{ line }} {{ channels(operation, 2, 8, 8, "20,%d" % (block_size // 32), 2) }} --window 1,2 --pad 0,1 --split-k 1
  {{ fused(line ~ " " ~ channels(operation, 2, 24, 24, "3,4", 2) ~ " --window 3,3 --pad 1,1", instance) }}
