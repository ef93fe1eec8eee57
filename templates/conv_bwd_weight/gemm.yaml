# What the two forms of the portable implicit GEMM have in common.
parameters:
  tile_filters: {about: rows of a block's tile, tag: k, range: [16, 256], step: 16}
  tile_columns: {about: its pairs of a tap and a channel, tag: c, range: [16, 256], step: 16}
  tile_depth: {about: positions in one step, tag: d, choices: [8, 16, 32, 64]}
  block_size: {about: threads in a block, tag: b, choices: [64, 128, 256, 512]}
  blocks_per_unit: {about: resident blocks to leave registers for, tag: r, range: [1, 16]}
  copies:
    about: async where the chip copies to shared memory by itself; otherwise registers
    choices: [async, registers]
    default: async
  stages: {about: steps that shared memory holds, tag: s, range: [2, 8], default: 2}
  x_vector_bytes: {about: of x in one copy, tag: x, choices: [2, 4, 8, 16], default: 16}
  dy_vector_bytes: {about: of dy in one copy, tag: y, choices: [2, 4, 8, 16], default: 16}
derived:
  x_vector: "[x_vector_bytes // types.x.bytes, 1] | max"
  dy_vector: "[dy_vector_bytes // types.x.bytes, 1] | max"
  reads_any_layout: x_vector == 1 and dy_vector == 1
  # A row's threads are the largest power of two that divides its vectors, up to a wave.
  x_row_threads: "(32, 16, 8, 4, 2, 1) | select('dividing', tile_columns // x_vector) | first"
  dy_row_threads: "(32, 16, 8, 4, 2, 1) | select('dividing', tile_filters // dy_vector) | first"
  x_vectors: tile_columns // x_vector // x_row_threads
  dy_vectors: tile_filters // dy_vector // dy_row_threads
  x_passes: tile_depth * x_row_threads // block_size
  dy_passes: tile_depth * dy_row_threads // block_size
  table_length: "[block_size, 128] | min"
  table_steps: table_length // tile_depth
  table_bytes: 48 * table_length
rules:
  - require: x_vector_bytes >= types.x.bytes and dy_vector_bytes >= types.x.bytes
    blame: types
    message: a copy is narrower than an element; use {{ types.x.bytes }} bytes or more
  - require: x_passes > 0 and dy_passes > 0
    blame: tile_depth
    message: a step has fewer copies than the block has threads; use more depth or fewer threads
  - require: copies == "async" or stages == 2
    blame: stages
    message: copies through registers run one step ahead; use 2 stages
  - require: copies == "registers" or ([x_vector_bytes, dy_vector_bytes] | min) >= 4
    blame: copies
    message: an asynchronous copy moves 4 bytes or more; use registers
tests: |
  {% set line = "conv-bwd-weight --dtype %s --layout" % types.x %}
  {% set k, c = dy_vector, x_vector %}
  {% for more in (-1, 0, 1) %}
    {% set shape = "1,%d,%d" % (tile_columns + more * c, tile_depth + more) %}
    {{ line }} nwc --shape {{ shape }} --filters {{ tile_filters + more * k }} --window 1
  {% endfor %}
  {# More positions than the ring holds. #}
  {{ line }} nhwc --shape 3,{{ 3 * c }},{{ table_length // 8 + 1 }},11 --filters {{ k }} {{ "" -}}
    --window 3,2 --stride 1,2 --pad 1,3 --pad-end 0,1 --split-k 1,2 --accumulate
  {{ line }} ndhwc --shape 1,{{ 2 * c }},3,4,3 --filters {{ 2 * k }} --groups 2 {{ "" -}}
    --window 2,3,2 --dilation 2,1,1 --pad 1,1,1 --type dw=f32
  {{ line }} nchw --shape 2,5,3,4 --filters 3 --window 2,2 --pad 1,0
