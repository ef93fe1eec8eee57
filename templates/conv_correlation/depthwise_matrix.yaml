summary: >
  Channels-last depthwise layers with large windows on the matrix cores. A row of one channel's taps
  is a Toeplitz matrix, which takes 16 sources to 8 targets for 16 jobs at once.
extends: ../conv_fusion/epilogue.yaml
types: [f16, bf16]
targets: nvidia
parameters:
  window: {about: "taps along the height and the width, with any dilation", tag: w, range: [2, 9]}
  block_size: {about: threads in a block; each wave has 4 channels, tag: b, choices: [128, 256]}
  stages: {about: rows of the source that a block holds, tag: p, range: [2, 8], default: 4}
  blocks_per_unit: {about: that its registers must allow, tag: u, range: [1, 4]}
  whole_inputs: {about: it leaves a residual to a child plan, choices: [0], default: 0}
  statistics: {about: and these too, choices: [0], default: 0}
derived:
  element_bytes: 2
  planes: 1
  stride: 1
  up: 1
  down: 1
  run: 8
  vector: 8
  mover_lanes: block_size // 64
  weights_bytes: (window * window * mover_lanes * 16 + 127) // 128 * 128
  # Of one column in four, for every job: see the template.
  sheet_bytes: mover_lanes * 1024 + 128
  shared_bytes: weights_bytes + ((window + 10) // 4 * stages + 2 * 2) * sheet_bytes
tests: |
  {% from "conv_correlation/grouped/tests.j2" import walk_tests %}
  {{ walk_tests(operation, types, instance, 1, window, 1, 8, [(1, 8), (1, 40)], accumulates=false) }}
