summary: >
  An implicit GEMM on wgmma, for any window. The copy engine gathers each tap's pixels, with strides,
  dilations and padding, so no thread computes an address. A tile's columns are channels of
  consecutive taps.
extends: hopper_panels.yaml
derived:
  turners: 0 if not is_tf32 else 3 if tile_panels % 3 == 0 else tile_panels # that divide x's panels
  line_cells: slices
  tile_pitch: tile_columns + (4 if is_tf32 else 8) # spreads a wave's sums over all banks
rules:
  - require: not is_tf32 or (tile_filters <= 128 and tile_columns <= 192)
    blame: math
    message: the waves that turn TF32 leave registers for a tile of at most 128 x 192
tests: |
  {% for extra in (-1, 0, 1) %}
    {{ test_line }} --layout nwc --shape 1,{{ tile_columns + 8 * extra }},{{ 64 + extra }} --filters {{ tile_filters + 8 * extra }} --window 1
  {% endfor %}
  {# Pixels that fill no vectors, in phases. #}
  {{ test_line }} --layout nwc --shape 2,{{ tile_columns - 1 }},268 --filters {{ tile_filters - 2 }} --window 1 --split-k 8,16
  {{ test_line }} --layout nwc --shape 3,8,20 --filters 6 --window 1 --strides dy=200,1,10 --accumulate
  {% set wide = "--filters %d" % (2 * tile_filters) %}
  {{ test_line }} --layout nhwc --shape 5,{{ tile_columns + 8 }},9,21 --filters {{ tile_filters + 8 }} --window 1,1 --split-k 1,2,3,4,17
  {# Too little workspace for a part from each block, so that teams must form. #}
  {{ test_line }} --layout nwc --shape 3,72,200 --filters 136 --window 3 --split-k 2,4,8 --workspace-limit 0
  {{ test_line }} --layout nwc --shape 3,72,200 --filters 136 --window 3 --split-k 6 --workspace-limit 400000
  {{ test_line }} --layout nhwc --shape 3,24,9,8 --filters 16 --window 2,3 --strides x=3200,1,352,40 --strides dy=1536,1,192,32
  {{ test_line }} --layout nchw --shape 3,21,9,8 --filters 13 --window 2,3
  {{ test_line }} --layout nwc --shape 3,80,301 {{ wide }} --window 5 --stride 3 --dilation 2 --pad 11 --pad-end 2 --type dw=f32 --split-k 1,2,6
  {{ test_line }} --layout nhwc --shape 7,72,13,10 --filters 24 --window 3,2 --stride 2,1 --pad 1,3 --pad-end 0,1 --accumulate --split-k 1,2,3
  {{ test_line }} --layout nhwc --shape 9,48,11,12 --filters 80 --groups 2 --window 1,2 --stride 4,3
  {{ test_line }} --layout ndhwc --shape 2,16,6,7,9 --filters 40 --window 2,3,2 --stride 1,2,1 --dilation 2,1,3 --pad 1,2,0 --split-k 1,4
