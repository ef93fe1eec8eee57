summary: >
  An implicit GEMM on wgmma whose threads do the copies, so that it reads and writes any layout and
  alignment in place. A block or a cluster takes one tile of dw, and is ready before the stream's
  previous kernel ends.
extends: [hopper_threads_tile.yaml, ../matrix/hopper/common.yaml]
tests: |
  {% set line = "conv-bwd-weight --dtype %s --layout" % element %}
  {% set flat, plane, volume = ("ncw", "nchw", "ncdhw") if vectors == "pixels" else ("nwc", "nhwc", "ndhwc") %}
  {# Every width of copy. #}
  {% for more in (-1, 0, 2, 4) %}
    {{ line }} {{ flat }} --shape 1,{{ tile_channels + more }},{{ tile_depth + more }} --filters {{ tile_filters + more }} --window 1
  {% endfor %}
  {# More positions than the tables hold, in clusters and in parts. #}
  {{ line }} {{ plane }} --shape 3,6,{{ 3 * table_panels }},21 --filters 10 --window 3,2 --stride 1,2 --pad 1,3 --pad-end 0,1 --split-k 1,3,8 --accumulate
  {{ line }} {{ volume }} --shape 2,8,3,4,3 --filters 6 --groups 2 --window 2,3,2 --dilation 2,1,1 --pad 1,1,1 --type dw=f32
  {# So few filters that x and dy change places. #}
  {{ line }} {{ plane }} --shape 2,{{ tile_filters + 8 }},9,8 --filters 3 --window 3,2 --dilation 1,2 --pad 1,0 --split-k 1,2
