summary: >
  Any strides, any types and any element-aligned pointers, in double and without workspace: a block
  for each group, and for each parameter's gradient.
extends: direction.yaml
types: [any]
parameters:
  block_size: {about: threads in a block, tag: b, range: [64, 1024], step: 64}
  activation: {about: applied to the result, functions: function.is_activation, default: none or all}
derived:
  arithmetic_type: "'f64'"
  residual: true
  shared_bytes: block_size // 32 * 16
tests: |
  {% set is_group = verb.startswith("group") %}
  {% for count in (block_size - 1, block_size, block_size + 1) %}
    {{ verb }} --shape 2,{{ "1," if is_group }}{{ count }} --offset 1
  {% endfor %}
  {% set cut = "--groups 2" if is_group else "--reduce-dims 1,3" %}
  {{ verb }} --shape 3,4,3,5 --strides x=60,1,20,-4 {{ cut }} --residual --activation relu --dtype bf16
  {{ verb }} --shape 3,4,2,2,3 --layout ndhwc {{ cut }} --dtype f64 --rms --in-place
