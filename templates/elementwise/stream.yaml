summary: >
  Goes through the elements in the output's order, a few vectors for each thread, with every load
  started before the first is used. Inputs may be broadcast or have gaps; one whose elements do not
  form aligned vectors is gathered, which is cheap when it is small enough to stay in the cache.
extends: common.yaml
parameters:
  block_size: {about: threads in a block, tag: b, range: [64, 1024], step: 64}
  vector_bytes:
    about: of a vector of the widest type
    tag: v
    choices: [8, 16, 32]
    default: 16
  loads:
    about: vectors in flight for each thread, shared among the inputs; each has at least one
    tag: l
    range: [1, 16]
derived:
  vector: vector_bytes // types.data.bytes
  depth: "[loads // inputs, 1] | max"
  block_elements: block_size * depth * vector
  blocks_per_unit: "[(512 if operands <= 4 else 256) // block_size, 1] | max"
rules:
  - require: vector <= 8
    blame: vector_bytes
    message: a vector may have at most 8 {{ types.data }} elements; use 16 bytes or less
tests: |
  {% set last = sample.inputs[-1] %}
  {% set gaps = "--strides %s=%d,1" % (sample.outputs[0], 4 * vector) %}
  {% set rows = block_size * depth // 3 + 1 %}
  {% for count in (block_elements - 1, block_elements, block_elements + 1) %}
    {{ test_line }} --shape {{ count }} {{ mixed_types }}
  {% endfor %}
  {{ test_line }} --shape {{ 3 * block_elements - vector - 1 }} --in-place
  {{ test_line }} --shape 2,{{ rows }},{{ 3 * vector }} --strides {{ last }}=0,1,0 {{ mixed_types }}
  {{ test_line }} --shape {{ rows }},{{ 3 * vector }} --strides {{ last }}=0,1 {{ gaps }}
  {{ test_line }} --shape 3,{{ rows }},7 --strides {{ last }}=0,1,0 {{ mixed_types }}
  {% for other in function.functions[:-1] %}
    elementwise --fn {{ other }} --dtype {{ test_type }} --shape {{ 2 * vector + 1 }}
  {% endfor %}
