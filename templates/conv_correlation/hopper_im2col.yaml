summary: >
  A persistent implicit GEMM on wgmma, for any window. The copy engine gathers each tap's pixels,
  with strides, dilations and padding, so no thread computes a source's address.
extends: hopper/common.yaml
derived:
  halo_axes: 0
rules:
  - require: tile_pixels <= 256
    blame: tile_pixels
    message: the copy engine's boxes have at most 256 rows; use fewer pixels
tests: |
  {% from "conv_fusion/tests.j2" import fused %}
  {% from "conv_correlation/tests.j2" import start, channels %}
  {% set line = start(operation, types, math) %}
  {% set panel = panel_bytes // types.source.bytes %}
  {% for extra in (-1, 0, 1) %}
    {{ line }} --layout nwc {{ channels(operation, 1, panel + 8 * extra, [tile_filters + 8 * extra, 3] | max, tile_pixels + extra) }} --window 1
  {% endfor %}
  {# More tiles than the host model has units, with weights that are kept and with too many. #}
  {{ line }} --layout nwc {{ channels(operation, 7, 16, 24, 2 * tile_pixels + 3) }} --window 2 --stride {{ 1 if "fwd" in line else 2 }}
  {{ line }} --layout nwc {{ channels(operation, 1, 8, 2 * tile_filters + 8, 2 * tile_pixels + 40) }} --window 33 --pad 9
  {{ line }} --layout nhwc {{ channels(operation, 3, 24, 16, "13,10") }} --window 3,2 --stride 2,3 --pad 1,3 --pad-end 0,1 {{ "--accumulate" if tile_filters != 32 }}
  {{ line }} --layout nhwc {{ channels(operation, 2, 16, 24, "5,6", groups=1 if math == "tf32" else 2) }} --window 1,2 {% if tile_filters != 32 %}--type {{ "y" if "fwd" in line else "dx" }}=f32{% endif %} 
  {{ line }} --layout ndhwc {{ channels(operation, 2, 8, 8, "5,4,7") }} --window 2,2,2 --stride 1,2,2 --dilation 2,1,3 --pad 1,2,0
  {{ fused(line ~ " --layout nwc " ~ channels(operation, 1, panel + 8, tile_filters + 8, 9 * tile_pixels + 5) ~ " --window 1", instance) }}
  {{ fused(line ~ " --layout nhwc " ~ channels(operation, 2, 16, 24, "5,6", groups=2) ~ " --window 1,1", instance) }}
  {% if splits %}
    {{ line }} --layout nhwc {{ channels(operation, 1, 4 * panel + 8, tile_filters + 8, "5,9") }} --window 1,2 --split-k 2,4
    {{ line }} --layout nhwc {{ channels(operation, 1, 2 * panel, 16, "7,9") }} --window 3,1 --stride 2,2 --pad 1,0 --split-k 1,2
  {% endif %}
