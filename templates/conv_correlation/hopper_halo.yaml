summary: >
  A persistent implicit GEMM on wgmma, for windows of stride 1 and for the phases of a data
  gradient. A patch of the source is loaded once, with its halo, for all taps along two axes.
extends: hopper/common.yaml
derived:
  halo_axes: 2
tests: |
  {% from "conv_fusion/tests.j2" import fused %}
  {% from "conv_correlation/tests.j2" import start, channels %}
  {% set line = start(operation, types, math) %}
  {% set panel = panel_bytes // types.source.bytes %}
  {% set rows = tile_pixels // 8 %}
  {{ line }} --layout nhwc {{ channels(operation, 1, 8, [tile_filters - 8, 3] | max, "%d,7" % (rows - 1)) }} --window 3,3 --pad 1,1
  {{ line }} --layout nhwc {{ channels(operation, 2, panel + 8, tile_filters + 8, "4,%d" % rows) }} --window 2,2 --pad 1,0 --pad-end 0,1
  {# More tiles than the host model has units. #}
  {{ line }} --layout nhwc {{ channels(operation, 3, 16, 8, "%d,17" % (rows + 1)) }} --window 2,2 --dilation 2,1 --pad 1,1 {{ "--accumulate" if tile_filters != 32 }}
  {{ line }} --layout nwc {{ channels(operation, 8, 16, 16, rows + 2, groups=1 if math == "tf32" else 2) }} --window 5 --pad 1 --stride {{ 1 if "fwd" in line else 2 }}
  {{ line }} --layout ndhwc {{ channels(operation, 1, 8, 8, "3,5,6") }} --window 2,3,2 --stride {{ "2,1,1" if "fwd" in line else "1,2,3" }} --pad 1,1,0
  {{ fused(line ~ " --layout nhwc " ~ channels(operation, 3, panel + 8, tile_filters + 8, "%d,9" % (rows + 1)) ~ " --window 2,2 --pad 1,1", instance) }}
  {{ fused(line ~ " --layout ndhwc " ~ channels(operation, 2, 16, 16, "2,5,3", groups=2) ~ " --window 2,2,3 --pad 1,0,1", instance) }}
  {% if splits %}
    {{ line }} --layout nhwc {{ channels(operation, 1, 2 * panel + 8, 24, "5,9") }} --window 1,2 --split-k 2
  {% endif %}
