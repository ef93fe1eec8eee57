summary: >
  Any strides, any types, any element-aligned pointers and any size, one element at a time in the
  output's order. One kernel computes in f32 and the other in f64.
extends: common.yaml
types: [any]
parameters:
  block_size: {about: threads in a block, tag: b, range: [64, 1024], step: 64}
derived:
  depth: 4 if operands <= 4 else 1
  block_elements: block_size * depth
  blocks_per_unit: 1
tests: |
  {% set last = sample.inputs[-1] %}
  {% for count in (block_elements - 1, block_elements, block_elements + 1) %}
    {{ test_line }} --shape {{ count }} --offset 1 {{ mixed_types }}
  {% endfor %}
  {{ test_line }} --shape 3,2,5,2,7,6 --strides {{ last }}=1,0,-3,40,15,200
  {{ test_line }} --shape 3,5,7 --out-layout nwc --type {{ last }}=f64
  {{ test_line }} --shape 3,5,7 --type {{ sample.outputs[0] }}=f64
  {% for other in function.functions[:-1] %}
    elementwise --fn {{ other }} --dtype {{ test_type }} --shape 3,7
  {% endfor %}
