summary: >
  For changes of layout in which only one side is made of aligned vectors, as with planes of 7 by 7.
  A thread moves one vector on that side and its elements one by one on the other, where a wave's
  threads are neighbours. With no shared memory and no barrier, it is over in one trip to memory.
extends: common.yaml
types: [f16, bf16, f32, any]
parameters:
  block_size: {about: threads in a block, tag: b, range: [64, 1024], step: 64, default: 256}
  vector: {about: elements that a thread takes, tag: v, choices: [4, 8], default: 8}
derived:
  shared_bytes: 0
  blocks_per_unit: "[(1024 if operands <= 3 else 256) // block_size, 1] | max"
tests: |
  {% for count in (block_size // 2 - 1, block_size // 2 + 1) %}
    {{ test_line }} --shape 1,{{ 2 * vector }},{{ count }} --out-layout nwc
    {{ test_line }} --shape 2,{{ 3 * vector }},{{ count }} --layout nwc --out-layout ncw {{ mixed_types }}
  {% endfor %}
  {% set padded = "%d,1,%d" % (14 * vector, 2 * vector) %}
  {% for name in (sample.inputs[0], sample.outputs[0]) %}
    {{ test_line }} --shape 3,{{ vector + 3 }},7 --strides {{ name }}={{ padded }}
  {% endfor %}
  {% for other in function.functions[:-1] %}
    elementwise --fn {{ other }} --dtype {{ test_type }} --shape 2,{{ vector }},7 --out-layout nwc
  {% endfor %}
