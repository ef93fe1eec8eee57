# What hopper_im2col and hopper_pointwise have in common.
extends: hopper.yaml
parameters:
  tile_filters: {about: rows of a block's tile, tag: k, range: [64, 256], step: 64}
  tile_columns: {about: its channels times taps, tag: c, range: [64, 256], step: 64}
  shares: {about: the operand that a pair of blocks loads once for both, choices: [none, x, dy], default: none}
derived:
  ring_bytes: 200 * 1024 # faster than all there is; it leaves the merge room to start early
  shared_bytes: ring_bytes + 2048 # room for the barriers, and to align the ring
  shares_x: shares == "x"
  shares_dy: shares == "dy"
  panel_channels: 32 if is_tf32 else 64
  row_channels: panel_channels
  bands: 1
  lends_registers: false
  slices: 4
  tile_panels: tile_columns // panel_channels
  consumers: tile_filters // 64
  product_columns: tile_columns
rules:
  - require: tile_filters * tile_columns <= 192 * 192
    blame: tile_columns
    message: >-
      the sums of a {{ tile_filters }} x {{ tile_columns }} tile do not fit in registers;
      use at most {{ 192 * 192 // tile_filters // 64 * 64 }} columns
