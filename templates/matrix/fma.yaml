# The core in which each thread keeps a small tile of sums, and multiplies with plain FMAs.
parameters:
  thread_filters: {about: filters in a thread's tile, tag: t, choices: [4, 8, 16], default: 8}
  unroll: {about: terms in the inner loop's body, tag: u, choices: [4, 8, 16], default: 16}
derived:
  core: "'KILN_MATRIX_FMA'"
  has_chains: element.bytes == 2
  thread_places: "[image_places * plain_places // (block_size * thread_filters), 1] | max"
  thread_rows: thread_places if image_is_rows else thread_filters
  thread_columns: thread_filters if image_is_rows else thread_places
  row_threads: tile_rows // thread_rows
  column_threads: tile_columns // thread_columns
  # Two factors that are both read along the depth meet in the same bank of registers.
  transposes_plain: image_is_rows and plain_is_depth_fast and plain_vector_bytes == element.bytes
  # The padding puts neighbouring threads' lines in different banks.
  image_padding: 16 // element.bytes if image_is_depth_fast else 0
  plain_padding: 16 // element.bytes if plain_is_depth_fast else 0
  band_rows: 4 * row_threads
rules:
  - require: >-
      row_threads % 2 == 0 and thread_rows % 4 == 0 and row_threads * column_threads == block_size and
      thread_rows * row_threads == tile_rows and thread_columns * column_threads == tile_columns
    blame: block_size
    message: >-
      {{ block_size }} threads with {{ thread_filters }} filters each do not divide a
      {{ tile_rows }}x{{ tile_columns }} tile, in an even number of rows of threads that have a
      multiple of 4 rows each; change one of them
