summary: >
  For changes of layout with odd lengths on both sides, where the output's rows are short and follow
  each other. Threads gather the inputs as in the direct template, and a block's rows leave shared
  memory as one run of aligned chunks.
extends: common.yaml
types: [f16, bf16, f32, any]
parameters:
  function:
    about: as in common.yaml, but of one output
    functions: function.outputs | length == 1
    kind: "'%dto1' % (function.inputs | length)"
  block_size: {about: threads in a block, tag: b, choices: [128, 256, 512], default: 256}
  shared_kb: {about: shared memory that a block's rows may fill, tag: s, range: [4, 64], default: 12}
  threads_per_unit: {about: to leave registers for, tag: t, range: [256, 2048], default: 1536}
derived:
  vector: 8
  shared_bytes: shared_kb * 1024
  blocks_per_unit: "[(threads_per_unit if operands <= 3 else 256) // block_size, 1] | max"
tests: |
  {% set line = test_line ~ " --out-layout nwc --shape" %}
  {% for count in (block_size - 1, block_size, block_size + 1) %}
    {{ line }} 2,{{ vector + loop.index0 }},{{ count }} --offset {{ loop.index }}
  {% endfor %}
  {{ line }} 3,90,67 {{ mixed_types }}
  {% if inputs > 1 %}
    {{ line }} 2,37,49 --strides {{ sample.inputs[-1] }}=0,1,0
  {% endif %}
  {% for other in function.functions[:-1] %}
    elementwise --fn {{ other }} --dtype {{ test_type }} --shape 2,11,7 --out-layout nwc
  {% endfor %}
