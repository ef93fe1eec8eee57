# These come first in an instance's name.
parameters:
  tile_filters: {about: of the target in a block's tile, tag: k, range: [16, 256], step: 16}
  tile_pixels: {about: in a block's tile, tag: p, range: [16, 256], step: 16}
