summary: >
  Part of a wave, a block or a cluster holds whole channels in its registers. One trip to memory,
  few arguments and little code make it the shortest way through a small problem.
targets: sm_90
types: [f16, bf16, f32]
parameters:
  walk:
    about: rows for vectors of neighbouring channels; runs for vectors within one channel
    choices: [rows, runs]
  block_size: {about: the most threads in a block, tag: b, range: [128, 1024], step: 128, default: 1024}
  vector_bytes: {about: of x in one access, tag: v, choices: [2, 4, 8, 16]}
  depth: {about: the most vectors of an operand that a thread holds, tag: d, choices: [1, 2, 4, 8, 16]}
  activation:
    about: the functions that it can apply
    functions: function.is_activation
    default: none or relu
derived:
  is_rows: walk == "rows"
  vector: "[vector_bytes // types.x.bytes, 1] | max"
  own_channels: vector if is_rows else 1
  shared_bytes: 16 + 2 * (block_size // 32 + 16) * 16 * own_channels * 8
rules:
  - require: stats == "saved" or not loads_dy
    blame: types
    message: it reads the saved statistics; use per_block to recompute them
  - require: depth * vector >= 4
    blame: depth
    message: a thread holds at least 4 elements; use a greater depth
tests: |
  {% set line = line if none in activation.members else line ~ " --activation " ~ activation.functions[0].name %}
  {% set last = "--activation " ~ activation.functions[-1].name if none in activation.members and activation else "" %}
  {% macro shape(vectors, columns, runs=1) -%}
    --shape {{ [vectors * runs, columns * vector] | join(",") if is_rows
               else [runs, columns, vectors * vector] | join(",") }}
  {%- endmacro %}
  {% for count in (32 * depth - 1, 32 * depth, 32 * depth + 1) %}
    {{ line }} {{ shape(count, 3) }} --split-k 0,32,64
  {% endfor %}
  {{ line }} {{ shape(1, 67, 3) }} --split-k 0,1,4 {{ last }}
  {{ line }} {{ shape(block_size * depth // 3 + 1, 2, 3) }} --in-place --init uniform
  {{ line }} {{ shape(35, 9, 7) }} --split-k 96,{{ 2 * block_size }} --param-dtype {{ types.x }} {{ last }}
  {% if vector == 1 %}
    {{ line }} --shape 70,19 --offset 1 --split-k 0,24
  {% endif %}
