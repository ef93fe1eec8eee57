# The tile of hopper_threads and hopper_direct. Its columns are the axis that the source has fast.
parameters:
  vectors: {about: the axis that the source's copies run along, choices: [channels, pixels], default: channels}
  tile_filters: {about: of the target in a block's tile, tag: k, choices: [64, 128]}
  tile_pixels: {about: in a block's tile, tag: p, choices: [64, 128, 256]}
derived:
  algorithm: "'kiln_correlation_hopper_threads'"
  element: types.source
  image_is_rows: vectors == "channels"
  image_places: tile_pixels
  plain_places: tile_filters
  image_is_depth_fast: vectors == "channels"
  plain_is_depth_fast: operation == "conv_fwd"
