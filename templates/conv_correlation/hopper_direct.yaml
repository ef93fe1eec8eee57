summary: >
  The smallest layers, in any layout and alignment. A block's waves share the depth of one small
  tile, and load it straight into the operands of products, so most wait for memory only once.
extends: [threads_tile.yaml, ../conv_fusion/epilogue.yaml]
targets: sm_90
types: [f16, bf16]
parameters:
  tile_filters: {about: of the target in a block's tile, tag: k, choices: [16, 32]}
  tile_pixels: {about: in a block's tile, tag: p, choices: [16, 32]}
  steps: {about: of 32 terms that a wave loads at once; half as many with single elements, tag: n, choices: [2, 4]}
  block_size: {about: threads in a block, tag: b, choices: [64, 128, 256, 512], default: 256}
  blocks_per_unit: {about: that its registers must allow, tag: u, range: [1, 8]}
  statistics: {about: it leaves these to child plans, choices: [0], default: 0}
derived:
  algorithm: "'kiln_correlation_hopper_direct'"
  tile_rows: image_places if image_is_rows else plain_places
  tile_columns: plain_places if image_is_rows else image_places
  waves: block_size // 32
  turn_sums: 4
  sums_pitch: tile_columns + 4
  shared_bytes: >-
    4 * waves * tile_rows * sums_pitch + 16384 + 12 * (image_places + plain_places) +
    4 * plain_places * channel_inputs
tests: |
  {% from "conv_fusion/tests.j2" import fused %}
  {% from "conv_correlation/tests.j2" import start, channels %}
  {% set line = start(operation, types) %}
  {% set flat, plane, volume = ("nwc", "nhwc", "ndhwc") if image_is_rows else ("ncw", "nchw", "ncdhw") %}
  {# Each operand in vectors or in single elements. #}
  {% for depth, filters, pixels in ((-1, -1, -1), (0, 0, 0), (8, 1, 0), (8, 8, 1), (-4, 8, 8)) %}
    {{ line }} --layout {{ flat }} {{ channels(operation, 1, 32 + depth, tile_filters + filters, tile_pixels + pixels) }} --window 1
  {% endfor %}
  {{ line }} --layout {{ flat }} {{ channels(operation, 2, 40, 8, 8) }} --window 1 --offset 1
  {# More depth than the waves take at once. #}
  {% for more in (8, 13) %}
    {{ line }} --layout {{ flat }} {{ channels(operation, 1, block_size * steps + more, 8, 8) }} --window 1
  {% endfor %}
  {# Channels-first weights have one tap. #}
  {% set windows = ("3,2", "3,1", "2,3,2") if image_is_rows else ("1,1", "1,1", "1,1,1") %}
  {{ line }} --layout {{ plane }} {{ channels(operation, 2, 24, 8, "4,5") }} --window {{ windows[0] }} --pad 1,3 --pad-end 0,1 --accumulate
  {{ line }} --layout {{ plane }} {{ channels(operation, 2, 40, 9, "7,5") }} --window {{ windows[1] }} --stride 2,2 --pad 1,0
  {{ line }} --layout {{ volume }} {{ channels(operation, 1, 8, 4, "3,4,3", groups=2) }} --window {{ windows[2] }} --dilation 2,1,1 --stride 1,2,1 --pad 1,1,1 --type {{ "y" if "fwd" in line else "dx" }}=f32
  {{ fused(line ~ " --layout " ~ flat ~ " " ~ channels(operation, 2, 40, 12, 20, groups=2) ~ " --window 1", instance) }}
