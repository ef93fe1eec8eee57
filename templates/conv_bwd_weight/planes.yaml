summary: >
  Channels-first depthwise layers with any stride, dilation and width, read in place. A block copies
  whole planes into shared memory, and a thread slides a patch of dy over x.
extends: ../conv_planes/common.yaml
