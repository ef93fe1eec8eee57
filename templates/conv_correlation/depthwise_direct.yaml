summary: >
  Small depthwise layers in any layout. A thread loads all the sources of one patch at once, straight
  from global memory, so the kernel waits for memory only once and has no barrier.
extends: [../conv_direct/common.yaml, ../conv_fusion/epilogue.yaml]
parameters:
  whole_inputs: {about: it leaves a residual to a child plan, choices: [0], default: 0}
  statistics: {about: and these too, choices: [0], default: 0}
