summary: >
  An implicit GEMM on the chip's matrix fragments. A block takes one tile of dw and one part of the
  positions; it gathers the tile's rows of x as it copies them, with zeros for the padding.
extends: gemm.yaml
targets: [amd_matrix, nvidia]
parameters:
  wave_rows: {about: waves along the tile's filters, tag: w, choices: [1, 2, 4], default: 2}
derived:
  uses_matrix_cores: true
  fragment_depth: 16 if types.x.bytes == 2 else 4
  # The padding puts a fragment's rows in different banks.
  row_padding: 8 if types.x.bytes == 2 else 16
  x_pitch: tile_columns + row_padding
  dy_pitch: tile_filters + row_padding
  stage_bytes: tile_depth * (x_pitch + dy_pitch) * types.x.bytes
  slab_filters: 16 * wave_rows
  slab_pitch: tile_columns + 4
  shared_bytes: table_bytes + ([stages * stage_bytes, slab_filters * slab_pitch * 4] | max)
rules:
  - require: types.x.bytes == 2 or target.matrix == "mfma"
    blame: types
    message: the matrix cores of {{ target.name }} have no true f32; use gemm_fma there
  - require: tile_depth >= fragment_depth
    blame: tile_depth
    message: a fragment is 16 positions deep; use 16 or more
  - require: >-
      block_size >= wave_rows * target.wave_size and tile_filters % (16 * wave_rows) == 0 and
      tile_columns % (16 * block_size // (wave_rows * target.wave_size)) == 0
    blame: wave_rows
    message: >-
      on {{ target.name }}, {{ block_size // target.wave_size }} waves in {{ wave_rows }} rows do
      not divide a {{ tile_filters }}x{{ tile_columns }} tile into 16x16 blocks; change one of them
