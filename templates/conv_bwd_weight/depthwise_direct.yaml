summary: >
  Small depthwise layers in any layout. A thread loads patches of dy and the x under them straight
  from global memory. A block can hold a channel's whole sum, and then no second kernel merges.
extends: ../conv_direct/common.yaml
derived:
  shared_bytes: window * window * (block_size + 1) * 4
