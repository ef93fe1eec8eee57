summary: >
  An implicit GEMM on wgmma, for any window. The copy engine gathers each tap's pixels, with strides,
  dilations and padding, so no thread computes an address. A tile's columns are channels of
  consecutive taps.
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
  panel_channels: 64
  tile_panels: tile_columns // panel_channels
  consumers: tile_filters // 64
  product_columns: tile_columns
  tile_pitch: tile_columns + 8 # spreads a wave's pairs of sums over all banks
rules:
  - require: tile_filters * tile_columns <= 192 * 192
    blame: tile_columns
    message: >-
      the sums of a {{ tile_filters }} x {{ tile_columns }} tile do not fit in registers;
      use at most {{ 192 * 192 // tile_filters // 64 * 64 }} columns
tests: |
  {% set line = "conv-bwd-weight --dtype %s" % types.x %}
  {% for extra in (-1, 0, 1) %}
    {{ line }} --layout nwc --shape 1,{{ tile_columns + 8 * extra }},{{ 64 + extra }} --filters {{ tile_filters + 8 * extra }} --window 1
  {% endfor %}
  {% set wide = "--filters %d" % (2 * tile_filters) %}
  {{ line }} --layout nhwc --shape 5,{{ 2 * tile_columns }},23,21 {{ wide }} --window 1,1 --split-k 1,2,3,4,50
  {# Too little workspace for a part from each block, so that teams must form. #}
  {{ line }} --layout nwc --shape 3,72,200 --filters 136 --window 3 --split-k 2 --workspace-limit 0
  {{ line }} --layout nwc --shape 3,72,200 --filters 136 --window 3 --split-k 6 --workspace-limit 400000
  {{ line }} --layout nhwc --shape 3,24,9,8 --filters 16 --window 2,3 --strides x=3200,1,352,40 --strides dy=1536,1,192,32
  {{ line }} --layout nchw --shape 3,21,9,8 --filters 13 --window 2,3
  {{ line }} --layout nwc --shape 3,80,301 {{ wide }} --window 5 --stride 3 --dilation 2 --pad 11 --pad-end 2 --type dw=f32 --split-k 1,2,6
  {{ line }} --layout nhwc --shape 7,72,13,10 --filters 24 --window 3,2 --stride 2,1 --pad 1,3 --pad-end 0,1 --accumulate --split-k 1,2,3
  {{ line }} --layout nhwc --shape 9,48,11,12 --filters 80 --groups 2 --window 1,2 --stride 4,3
  {{ line }} --layout ndhwc --shape 2,16,6,7,9 --filters 40 --window 2,3,2 --stride 1,2,1 --dilation 2,1,3 --pad 1,2,0 --split-k 1,4
