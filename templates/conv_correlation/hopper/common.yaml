# What the two Hopper templates have in common.
extends: [../../conv_fusion/prologue.yaml, ../../conv_fusion/epilogue.yaml]
targets: sm_90
parameters:
  math: {about: what f32 is multiplied as, choices: [exact, tf32], default: exact}
  tile_filters: {about: of a tile; under 64 it is narrow, tag: k, choices: [8, 32, 64, 128, 192, 256]}
  tile_pixels: {about: of a tile, tag: p, range: [32, 512], step: 32}
  consumers: {about: warpgroups that share a tile's filters, tag: w, range: [1, 3], default: 1}
  turns: {about: "tiles in flight: with 2, one is written while the other is multiplied", tag: t,
          range: [1, 2], default: 1}
  blocks: {about: blocks that load their weights together, tag: pair, range: [1, 2], default: 1}
  splits: {about: 1 if a cluster of blocks can split a sum, tag: split, choices: [0, 1], default: 0}
  panel_bytes: {about: of a pixel's channels in one step, tag: c, choices: [64, 128], default: 128}
  shared_kb: {about: shared memory of a block, tag: s, choices: [113, 227], default: 227}
derived:
  is_depth_slow: operation == "conv_bwd_data" and math != "tf32" # in the weights
  is_narrow: tile_filters < 64
  is_channels_first: false
  writer: "'write_narrow.j2' if is_narrow else 'write.j2'"
  band_filters: "[tile_filters, 64] | min"
  # Of the weights' map: a band's channels or a tile's filters, halved where a pair must share them.
  box_rows: >-
    panel_bytes // 2 // (blocks if tile_filters % 128 else 1) if is_depth_slow else tile_filters // blocks
  bands: "[tile_filters // 64 // consumers, 1] | max"
  threads: (consumers * turns + 1) * 128
  blocks_per_unit: target.shared_bytes // (shared_kb * 1024)
  producer_registers: 72 if before else 40
  consumer_registers: "{2: 216 if before else 232, 3: 144 if before else 152}.get(consumers * turns, 0)"
  chunk_pixels: 32 if bands == 1 and tile_pixels % 64 else 64 // bands
  slots: "[tile_pixels // chunk_pixels * whole_inputs, 2] | max"
  outlet_bytes: 8 * tile_pixels + (64 * 80 if is_narrow else slots * chunk_pixels * (128 * bands + 16))
  shared_bytes: shared_kb * 1024
  # Less the barriers, and room to align the rings.
  ring_bytes: (shared_bytes - consumers * turns * outlet_bytes - 3072) // 1024 * 1024
rules:
  - require: types.source.name != "f32" or not (before or after or statistics)
    blame: types
    message: only the 16-bit types can have before, after or statistics; leave those to child plans
  - require: (types.source.name == "f32") == (math == "tf32")
    blame: math
    message: "wgmma takes f32 only as TF32; give 'math: tf32' with f32, and with no other type"
  - require: bands in (1, 2, 4) and band_filters * bands * consumers == tile_filters
    blame: tile_filters
    message: each of the {{ consumers }} consumers must get 64, 128 or 256 filters, or all of a narrow tile
  - require: consumers * turns <= (3 if blocks_per_unit == 1 else 1)
    blame: consumers
    message: a block has room for 3 consumers in all its turns, or for 1 with 113 KB
  - require: tile_pixels % 64 == 0 if is_narrow else tile_pixels <= 256
    blame: tile_pixels
    message: a narrow tile takes a multiple of 64 pixels, and any other at most 256
  - require: not is_narrow or not (after or statistics or splits or blocks > 1 or math == "tf32")
    blame: tile_filters
    message: a narrow tile has no function after, statistics, split, pair or TF32; use 64 filters
  - require: not splits or not (before or statistics or turns > 1 or blocks > 1)
    blame: splits
    message: a split has no function before, statistics, second turn or pair; leave those out
  - require: not splits or 4 * tile_filters * tile_pixels <= ring_bytes
    blame: splits
    message: the sums of a split meet in shared memory, which is too small for this tile
  - require: >-
      bands * band_filters * tile_pixels // 128
      <= (64 if blocks_per_unit > 1 else 112 if consumers == 3 else 192)
    blame: tile_pixels
    message: the sums of a {{ tile_filters }} x {{ tile_pixels }} tile do not fit in registers; use fewer pixels
