# How the operands are copied. A direction has derived `element`, `image_is_rows` and, for `image`
# and `plain`, `_places`, `_is_depth_fast` and `_vector_bytes`. A core has derived their `_padding`,
# `transposes_plain` and `band_rows`.
#
# A line is one row of an operand in shared memory, and runs along its fast axis. Its threads are
# the largest power of two that divides its vectors, up to a wave. Copies through registers take as
# few as read a whole cache line, which leaves each thread fewer entries of the table to read.
derived:
  image_vector: "[image_vector_bytes // element.bytes, 1] | max"
  plain_vector: "[plain_vector_bytes // element.bytes, 1] | max"
  image_lines: image_places if image_is_depth_fast else tile_depth
  plain_lines: plain_places if plain_is_depth_fast else tile_depth
  image_length: tile_depth if image_is_depth_fast else image_places
  plain_length: tile_depth if plain_is_depth_fast else plain_places
  image_pitch: image_length + image_padding
  # Copies of single elements can transpose, if the core asks for that.
  plain_stays_fast: plain_is_depth_fast and not transposes_plain
  plain_stage_lines: plain_places if plain_stays_fast else tile_depth
  plain_pitch: (tile_depth if plain_stays_fast else plain_places) + plain_padding
  left_is_depth_fast: image_is_depth_fast if image_is_rows else plain_stays_fast
  right_is_depth_fast: plain_stays_fast if image_is_rows else image_is_depth_fast
  left_pitch: image_pitch if image_is_rows else plain_pitch
  right_pitch: plain_pitch if image_is_rows else image_pitch
  image_most_threads: >-
    32 if copies == "async" else [128 // image_vector_bytes, block_size // image_lines] | max
  plain_most_threads: >-
    8 if transposes_plain else 32 if copies == "async" else [128 // plain_vector_bytes, block_size // plain_lines] | max
  image_line_threads: >-
    (32, 16, 8, 4, 2, 1) | select("le", image_most_threads) | select("dividing", image_length // image_vector) | first
  plain_line_threads: >-
    (32, 16, 8, 4, 2, 1) | select("le", plain_most_threads) | select("dividing", plain_length // plain_vector) | first
  image_vectors: image_length // image_vector // image_line_threads
  plain_vectors: plain_length // plain_vector // plain_line_threads
  image_passes: image_lines * image_line_threads // block_size
  plain_passes: plain_lines * plain_line_threads // block_size
  # The depths in one copy, and from one entry of the table to the next.
  image_depths: image_vector if image_is_depth_fast else 1
  plain_depths: plain_vector if plain_is_depth_fast else 1
  entry_depths: "[image_depths, plain_depths] | min"
  # The copies run `lead` steps ahead, and the table is filled once in `round_steps`.
  lead: "[stages - 1, 1] | max"
  round_steps: >-
    [([block_size, 128] | min) * entry_depths // tile_depth, (1, 2, 4, 8) | select('ge', lead) | first] | max
  table_depths: 2 * round_steps * tile_depth
  table_bytes: 16 * table_depths // image_depths + 8 * table_depths // plain_depths
  stage_bytes: (image_lines * image_pitch + plain_stage_lines * plain_pitch) * element.bytes
  band_pitch: tile_columns + 4
  leaving_bytes: 4 * band_rows * band_pitch + 8 * (tile_rows + tile_columns)
  shared_bytes: "[table_bytes + stages * stage_bytes, leaving_bytes] | max"
rules:
  - require: image_vector_bytes >= element.bytes and plain_vector_bytes >= element.bytes
    blame: types
    message: a copy is narrower than an element; use {{ element.bytes }} bytes or more
  - require: >-
      image_lines * image_line_threads % block_size == 0 and
      plain_lines * plain_line_threads % block_size == 0
    blame: tile_depth
    message: the block's threads do not divide a step's copies; use more depth or fewer threads
  - require: (stages >= 2) if copies == "async" else (stages <= 2)
    blame: stages
    message: >-
      {{ "asynchronous copies need 2 stages or more" if copies == "async" else
         "copies through registers run one step ahead; use 1 or 2 stages" }}
  - require: copies == "registers" or ([image_vector_bytes, plain_vector_bytes] | min) >= 4
    blame: copies
    message: an asynchronous copy moves 4 bytes or more; use registers
