summary: >
  An implicit GEMM in true f32 arithmetic. A block takes one tile of dw and one part of the
  positions, and each thread keeps a small tile of sums in its registers.
extends: gemm.yaml
parameters:
  thread_filters: {about: rows of a thread's tile, tag: t, choices: [4, 8, 16], default: 8}
  unroll: {about: positions in the inner loop's body, tag: u, choices: [4, 8, 16], default: 16}
derived:
  uses_matrix_cores: false
  filter_run: 4
  filter_threads: tile_filters // thread_filters
  column_threads: "[block_size // filter_threads, 1] | max"
  thread_columns: tile_columns // column_threads
  column_run: "(4, 2, 1) | select('dividing', thread_columns) | first"
  x_pitch: tile_columns
  dy_pitch: tile_filters
  slab_filters: filter_threads * filter_run
  slab_pitch: tile_columns + 4
  stage_bytes: tile_depth * (x_pitch + dy_pitch) * types.x.bytes
  shared_bytes: table_bytes + ([stages * stage_bytes, slab_filters * slab_pitch * 4] | max)
rules:
  - require: >-
      filter_threads % 2 == 0 and filter_threads * column_threads == block_size and
      thread_columns * column_threads == tile_columns
    blame: block_size
    message: >-
      {{ block_size }} threads with {{ thread_filters }} filters each do not divide a
      {{ tile_filters }}x{{ tile_columns }} tile, in an even number of rows; change one of them
