summary: >
  An implicit GEMM on wgmma whose threads do the copies, so that it reads and writes any layout and
  alignment in place. A block or a cluster takes one tile, and is ready before the stream's previous
  kernel ends.
extends: [threads_tile.yaml, ../conv_fusion/epilogue.yaml, ../matrix/hopper/common.yaml]
rules:
  - require: not statistics
    blame: statistics
    message: it takes no statistics; leave them to child plans
tests: |
  {% from "conv_fusion/tests.j2" import fused %}
  {% from "conv_correlation/tests.j2" import start, channels %}
  {% set line = start(operation, types) %}
  {% set flat, plane, volume = ("nwc", "nhwc", "ndhwc") if image_is_rows else ("ncw", "nchw", "ncdhw") %}
  {# Every width of copy. #}
  {% for more in (-1, 0, 2, 4) %}
    {{ line }} --layout {{ flat }} {{ channels(operation, 1, tile_depth + more, tile_filters + more, tile_pixels + more) }} --window 1
  {% endfor %}
  {# More depth than the tables hold, and every split. #}
  {{ line }} --layout {{ plane }} {{ channels(operation, 2, 16 * table_panels + 8, 8, "4,5") }} --window 3,2 --pad 1,3 --pad-end 0,1 --split-k 1,2,8 --accumulate
  {{ line }} --layout {{ plane }} {{ channels(operation, 2, 136, 9, "7,5") }} --window 3,1 --stride 2,2 --pad 1,0 --split-k 4
  {{ line }} --layout {{ volume }} {{ channels(operation, 1, 6, 4, "3,4,3", groups=2) }} --window 2,3,2 --dilation 2,1,1 --stride 1,2,1 --pad 1,1,1 --type {{ "y" if "fwd" in line else "dx" }}=f32
  {{ fused(line ~ " --layout " ~ flat ~ " " ~ channels(operation, 2, 8, 12, 20, groups=2) ~ " --window 1", instance) }}
  {{ fused(line ~ " --layout " ~ flat ~ " " ~ channels(operation, 1, 130, tile_filters + 1, 7) ~ " --window 1 --split-k 2", instance) }}
