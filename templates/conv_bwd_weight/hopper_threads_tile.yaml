# The tile of hopper_threads. Nothing is fused.
parameters:
  vectors: {about: the axis that copies run along, choices: [channels, pixels], default: channels}
  tile_filters: {about: rows of a block's tile, tag: k, choices: [64, 128, 256]}
  tile_channels: {about: its pairs of a tap and a channel, tag: c, choices: [64, 128, 256]}
derived:
  algorithm: "'kiln_conv_bwd_weight_hopper_threads'"
  element: types.x
  image_is_rows: false
  image_places: tile_channels
  plain_places: tile_filters
  image_is_depth_fast: vectors == "pixels"
  plain_is_depth_fast: vectors == "pixels"
  after: false
  whole_inputs: 0
  channel_inputs: 1
