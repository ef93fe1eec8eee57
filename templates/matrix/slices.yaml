# The core that multiplies on the chip's matrix cores.
targets: [amd_matrix, nvidia]
parameters:
  wave_rows: {about: waves along the rows of a tile, tag: w, choices: [1, 2, 4], default: 2}
  math: {about: tf32 rounds f32 inputs and serves only problems that allow it, choices: [exact, tf32], default: exact}
derived:
  core: "'KILN_MATRIX_TF32' if math == 'tf32' else 'KILN_MATRIX_EXACT'"
  has_chains: element.bytes == 2 or math == "tf32"
  # The padding puts the lines that a wave reads at once in different banks. One stage is for
  # AMD's chips, whose waves read a slow operand a whole line at a time.
  slow_padding: 8 if stages > 1 else 0
  image_padding: 16 // element.bytes if image_is_depth_fast else slow_padding
  plain_padding: 16 // element.bytes if plain_is_depth_fast else slow_padding
  transposes_plain: false
  band_rows: 16 * wave_rows
rules:
  - require: math == "exact" or (element.bytes == 4 and target.matrix == "mma")
    blame: math
    message: TF32 is for f32 on NVIDIA's chips; leave math out
  - require: element.bytes == 2 or math == "tf32" or target.matrix == "mfma"
    blame: types
    message: the matrix cores of {{ target.name }} have no true f32; use gemm_fma there
  - require: tile_depth * element.bytes >= target.wave_size
    blame: tile_depth
    message: >-
      {{ target.name }} takes {{ target.wave_size // element.bytes }} terms at once; use that or more
  - require: >-
      block_size >= wave_rows * target.wave_size and tile_rows % (16 * wave_rows) == 0 and
      tile_columns % (16 * block_size // (wave_rows * target.wave_size)) == 0
    blame: wave_rows
    message: >-
      on {{ target.name }}, {{ block_size // target.wave_size }} waves in {{ wave_rows }} rows do
      not divide a {{ tile_rows }}x{{ tile_columns }} tile into 16x16 blocks; change one of them
