summary: >
  An implicit GEMM on wgmma, for any window. The copy engine gathers each tap's pixels, with strides,
  dilations and padding, so no thread computes an address. A tile's columns are channels of
  consecutive taps.
extends: hopper_panels.yaml
tests: |
  {% set line = "conv-bwd-weight --dtype %s" % types.x %}
  {% for extra in (-1, 0, 1) %}
    {{ line }} --layout nwc --shape 1,{{ tile_columns + 8 * extra }},{{ 64 + extra }} --filters {{ tile_filters + 8 * extra }} --window 1
  {% endfor %}
  {% set wide = "--filters %d" % (2 * tile_filters) %}
  {{ line }} --layout nhwc --shape 5,{{ 2 * tile_columns }},23,21 {{ wide }} --window 1,1 --split-k 1,2,3,4,50
  {# Too little workspace for a part from each block, so that teams must form. #}
  {{ line }} --layout nwc --shape 3,72,200 --filters 136 --window 3 --split-k 2,4,8 --workspace-limit 0
  {{ line }} --layout nwc --shape 3,72,200 --filters 136 --window 3 --split-k 6 --workspace-limit 400000
  {{ line }} --layout nhwc --shape 3,24,9,8 --filters 16 --window 2,3 --strides x=3200,1,352,40 --strides dy=1536,1,192,32
  {{ line }} --layout nchw --shape 3,21,9,8 --filters 13 --window 2,3
  {{ line }} --layout nwc --shape 3,80,301 {{ wide }} --window 5 --stride 3 --dilation 2 --pad 11 --pad-end 2 --type dw=f32 --split-k 1,2,6
  {{ line }} --layout nhwc --shape 7,72,13,10 --filters 24 --window 3,2 --stride 2,1 --pad 1,3 --pad-end 0,1 --accumulate --split-k 1,2,3
  {{ line }} --layout nhwc --shape 9,48,11,12 --filters 80 --groups 2 --window 1,2 --stride 4,3
  {{ line }} --layout ndhwc --shape 2,16,6,7,9 --filters 40 --window 2,3,2 --stride 1,2,1 --dilation 2,1,3 --pad 1,2,0 --split-k 1,4
