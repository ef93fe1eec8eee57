summary: >
  Small batches of images of one pixel, as in squeeze-and-excitation. The time is one trip to memory,
  so a thread loads all that its few sums need at once, and shares nothing.
parameters:
  block_size: {about: threads in a block, tag: b, range: [64, 1024], step: 64}
derived:
  blocks_per_unit: "[768 // block_size, 1] | max"
tests: |
  {% set line = "conv-bwd-weight --dtype %s" % types.x %}
  {% for extra in (-1, 0, 1) %}
    {{ line }} --shape {{ 8 + extra }},{{ block_size // 2 + extra }},1 --filters {{ 8 + extra }} --window 1 --offset 1
  {% endfor %}
  {{ line }} --layout nhwc --shape 1,3,1,1 --filters 1 --window 1,1 --accumulate
  {{ line }} --shape 21,5,1,1 --filters 6 --window 1,1 --strides x=1,23,1,1 --strides dw=1,7,1,1 --type dw=f32
