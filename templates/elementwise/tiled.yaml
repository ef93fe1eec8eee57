summary: >
  For inputs that are contiguous along another axis than the output, where both axes are made of
  aligned vectors. Those inputs cross shared memory a tile at a time, and each thread transposes its
  own small tile in registers, so that every access to global memory is wide and contiguous.
extends: common.yaml
types: [f16, bf16, f32, f64]
parameters:
  function:
    about: as in common.yaml, but of up to three inputs and two outputs
    functions: function.inputs | length <= 3 and function.outputs | length <= 2
    kind: "'%dto%d' % (function.inputs | length, function.outputs | length)"
  tile_rows: {about: of a block's tile, tag: r, choices: [32, 64, 128, 256]}
  tile_columns:
    about: of a block's tile, along the output's fastest axis
    tag: c
    choices: [32, 64, 128, 256]
  thread_rows: {about: of a thread's tile; each is one output vector, tag: t, choices: [1, 2, 4, 8]}
  input_bytes: {about: in one access of a crossed input, tag: i, choices: [4, 8, 16], default: 16}
  output_bytes: {about: in one of any other operand, tag: o, choices: [4, 8, 16], default: 16}
derived:
  element_bytes: types.data.bytes
  crossed_vector: "[input_bytes // element_bytes, 1] | max"
  thread_columns: "[output_bytes // element_bytes, 1] | max"
  tile_elements: tile_rows * tile_columns
  block_size: tile_elements // (thread_rows * thread_columns)
  blocks_per_unit: "[(512 if operands <= 3 else 256) // block_size, 1] | max"
  # With room for the padding of a tile that is stretched to four times as many columns.
  image_bytes: tile_elements * element_bytes + 4 * tile_columns // thread_columns * 16
  shared_bytes: inputs * image_bytes
rules:
  - require: "[input_bytes, output_bytes] | min >= element_bytes"
    blame: types
    message: an access must hold a whole {{ types.data }}; use {{ element_bytes }} bytes or more
  - require: 64 <= block_size <= 1024
    blame: thread_rows
    message: these tiles make a block of {{ block_size }} threads; choose them for 64 to 1024
  - require: thread_rows * element_bytes <= 16 and thread_rows * thread_columns >= crossed_vector
    blame: thread_rows
    message: >-
      a column of a thread's tile must be at most 16 bytes, and the whole at least input_bytes;
      change thread_rows
tests: |
  {% set line = test_line ~ " --out-layout nwc --shape" %}
  {% set last = sample.inputs[-1] %}
  {% for more in (-1, 0, 1) %}
    {% set columns = 2 * tile_columns + more * thread_columns %}
    {{ line }} 1,{{ columns }},{{ 2 * tile_rows + more * crossed_vector }}
  {% endfor %}
  {{ line }} 2,{{ 2 * thread_columns }},{{ 4 * tile_rows + crossed_vector }}
  {{ line }} 2,{{ 4 * tile_columns + thread_columns }},{{ 2 * crossed_vector }}
  {% if inputs > 1 %}
    {{ line }} 2,{{ tile_columns }},{{ 3 * crossed_vector }} --strides {{ last }}=0,1,0
  {% endif %}
  {% for other in function.functions[:-1] %}
    elementwise --fn {{ other }} --dtype {{ test_type }} --shape 1,{{ 2 * thread_columns }},{{ 2 * crossed_vector }} --out-layout nwc
  {% endfor %}
