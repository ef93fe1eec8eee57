summary: >
  For tiles of any lengths and alignment: three channels, odd planes, pointers that are off. Every
  operand crosses shared memory in aligned 16-byte chunks, laid out as in global memory, and the
  function is applied there one element at a time. The tile's shape is fitted to each problem.
extends: common.yaml
parameters:
  block_size: {about: threads in a block, tag: b, range: [64, 1024], step: 64}
  shared_kb: {about: shared memory that a block's tile may fill, tag: s, range: [4, 64]}
derived:
  shared_bytes: shared_kb * 1024
  blocks_per_unit: "[(1024 if operands <= 3 else 256) // block_size, 1] | max"
tests: |
  {% set line = test_line ~ " --out-layout nwc --shape" %}
  {% set area = shared_bytes // (2 * operands) %}
  {% for count in (1023, 1024, 1025) %}
    {{ test_line }} --shape {{ count }} --offset {{ loop.index }} {{ mixed_types }}
  {% endfor %}
  {{ line }} 1,3,{{ 9 * area + 1 }}
  {{ line }} 2,83,49 {{ mixed_types }}
  {{ line }} 1,67,71 --offset 3
  {{ test_line }} --shape 2,37,49 --strides {{ sample.inputs[-1] }}=0,1,0 --offset 1
  {{ test_line }} --shape 45,37 --in-place --strides {{ sample.inputs[0] }}=41,1
  {% for other in function.functions[:-1] %}
    elementwise --fn {{ other }} --dtype {{ test_type }} --shape 2,5,7 --out-layout nwc
  {% endfor %}
