summary: >
  Any strides and any element-aligned pointers, in 64-bit arithmetic. A block takes 32 elements of
  dw at a time, and its threads share out each one's positions.
parameters:
  block_size: {about: threads in a block, tag: b, range: [64, 1024], step: 64}
derived:
  blocks_per_unit: "[512 // block_size, 1] | max"
tests: |
  {% set line = "conv-bwd-weight --dtype %s" % types.x %}
  {% set shares = block_size // 32 %}
  {% for count in (31, 32, 33) %}
    {{ line }} --shape 1,1,{{ shares + count - 32 }} --filters {{ count }} --window 1 --offset 1
  {% endfor %}
  {{ line }} --shape 3,4,9,7 --filters 6 --groups 2 --window 3,2 {{ "" -}}
    --stride 2,1 --pad 1,3 --pad-end 0,1 --split-k 1,3,70 --accumulate
  {{ line }} --shape 2,3,4,5,6 --layout ndhwc --filters 4 --window 2,3,2 {{ "" -}}
    --dilation 2,1,3 --pad 1,1,1 --type dw=f32 --split-k 1,2
  {{ line }} --shape 2,2,5,{{ 40 * shares }} --filters 3 --window 2,2 {{ "" -}}
    --strides dw=-1,3,6,13 --split-k 1,2
