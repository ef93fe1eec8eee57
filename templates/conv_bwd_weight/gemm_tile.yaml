# These come first in an instance's name.
parameters:
  tile_filters: {about: rows of a block's tile, tag: k, range: [16, 256], step: 16}
  tile_columns: {about: its pairs of a tap and a channel, tag: c, range: [16, 256], step: 16}
