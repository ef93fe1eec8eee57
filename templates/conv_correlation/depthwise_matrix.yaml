summary: >
  Channels-last depthwise layers on the matrix cores. A block parts the channels of each
  row, and a row of one channel's taps is a Toeplitz matrix that takes 16 sources to 8 targets.
extends: [../conv_lines/common.yaml, ../conv_fusion/epilogue.yaml]
parameters:
  whole_inputs: {about: it leaves a residual to a child plan, choices: [0], default: 0}
derived:
  # At the end the tallies take 16 bytes for each channel and position.
  shared_bytes: "[stages * stage_bytes + 4 * planes_bytes, statistics * 8 * stage_bytes] | max"
