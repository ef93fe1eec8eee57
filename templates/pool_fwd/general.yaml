summary: >
  Any strides, sizes and element-aligned pointers, one element at a time in 64-bit arithmetic. Each
  window has a team of threads, which is a single thread if windows are small and many.
extends: common.yaml
source: team.hip.j2
derived:
  walk: "'channels'"
  position_bits: 64
  unit_width: 1
  vector: 1
  outputs: 1
  depth: 2
  shared_bytes: block_size * 16
  plain_blocks: "[512 // block_size, 1] | max"
  full_blocks: plain_blocks
tests: |
  {% for count in (block_size - 1, block_size, block_size + 1) %}
    {{ line }} --shape 1,1,{{ count + 1 }} --window 2 --offset 1 {{ variants[loop.index0] }}
  {% endfor %}
  {% set window = "--window 5,3 --dilation 1,2 --pad 2,1" %}
  {{ line }} --shape 2,3,9,7 --strides x=1,2,-42,6 {{ window }} --split-k 3 {{ variants[1] }}
  {{ line }} --shape 1,2,4,5,6 --layout ndhwc --window 2,3,3 --stride 2,2,2 --ceil {{ variants[2] }}
