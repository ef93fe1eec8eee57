summary: >
  Channels-first depthwise layers with any window, stride, dilation and width, read in place. A
  block copies whole planes into shared memory, and a thread slides the window over a patch.
extends: [../conv_planes/common.yaml, ../conv_fusion/epilogue.yaml]
parameters:
  whole_inputs: {about: it leaves a residual to a child plan, choices: [0], default: 0}
  statistics: {about: and these too, choices: [0], default: 0}
