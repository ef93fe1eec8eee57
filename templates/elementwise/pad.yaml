summary: >
  Copies rows of any length and alignment into packed rows of whole vectors. For a convolution's
  padded channels it writes the zeros in the same stores, so that no cache line is written in part.
extends: common.yaml
types: [any]
targets: amd
parameters:
  function: {about: it moves bits and computes nothing, functions: function.name == "copy"}
  block_size: {about: threads in a block, tag: b, choices: [64, 128, 256, 512], default: 256}
  loads: {about: vectors in flight for each thread, tag: l, range: [1, 8], default: 4}
derived:
  abilities: 1
  block_vectors: block_size * loads
  blocks_per_unit: 1024 // block_size
tests: |
  {% for count in (block_vectors - 1, block_vectors, block_vectors + 1) %}
    {{ test_line }} --shape {{ count }},8 --strides a={{ 8 + loop.index }},1
  {% endfor %}
  {% for type in ("bf16", "f32", "f64") %}
    elementwise --fn copy --dtype {{ type }} --shape 3,{{ block_size }},24 --strides a={{ 27 * block_size }},27,1
  {% endfor %}
