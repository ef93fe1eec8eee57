# A direction has derived `element`, `image_is_rows` and, for `image` and `plain`, `_places` and
# `_is_depth_fast`.
targets: sm_90
types: [f16, bf16]
parameters:
  tile_depth: {about: terms of each sum in one stage, tag: d, choices: [64, 128]}
  stages: {about: that shared memory holds, tag: s, range: [2, 4]}
  block_size: {about: threads in a block, tag: b, choices: [256, 512], default: 256}
derived:
  tile_rows: image_places if image_is_rows else plain_places
  tile_columns: plain_places if image_is_rows else image_places
  group_columns: tile_rows * tile_columns // 64 // (block_size // 128)
  stage_panels: tile_depth // 64
  pairs: 64 * 32 // block_size # of a panel's elements, for each thread
  # The first stages' depths are all in the tables' first half.
  table_panels: 8 if tile_depth == 64 else 12
  turn_sums: 8
  sums_pitch: tile_columns + 8
  table_bytes: 16 + 12 * (image_places + plain_places) + 1024 * table_panels + 4 * plain_places * channel_inputs
  shared_bytes: >-
    1024 + table_bytes + [2 * stages * tile_depth * (image_places + plain_places), 4 * tile_rows * sums_pitch] | max
  # As many as fit, with 64 registers for a thread, or 128 where it has more to hold.
  most_threads: 1024 if group_columns * stage_panels <= 32 else 768 if group_columns <= 64 else 512
  blocks_per_unit: "[[(target.shared_bytes + 1024) // (shared_bytes + 1024), most_threads // block_size] | min, 1] | max"
  is_cramped: group_columns == 64 and blocks_per_unit * block_size > 512
rules:
  - require: 32 <= group_columns <= 128 and tile_rows // 64 <= block_size // 128
    blame: block_size
    message: each warpgroup takes 64 rows, and 32 to 128 columns; change the tile or the threads
