summary: >
  Channels-first layers of one tap on wgmma, read and written where they lie. Each image is a plain
  matrix product, whose source has its depth slow.
extends: hopper/common.yaml
types: [f16, bf16]
derived:
  is_channels_first: true
  halo_axes: 0
  writer: "'write_channels_first.j2'"
  outlet_bytes: 8 * tile_pixels + 64 * (128 + 16)
rules:
  - require: tile_pixels % 64 == 0 and panel_bytes == 128
    blame: tile_pixels
    message: a run has 64 pixels of 64 channels; use a multiple of 64, and leave panel_bytes out
  - require: not (before or after or statistics or splits or is_narrow)
    blame: types
    message: it has no before, after, statistics or splits, and takes 64 filters or more
tests: |
  {% from "conv_correlation/tests.j2" import start, channels %}
  {% set line = start(operation, types, math) %}
  {% set c, k = (8, 1) if operation == "conv_fwd" else (1, 8) %}
  {% for extra in (-1, 0, 1) %}
    {{ line }} --layout ncw {{ channels(operation, 1, 64 + c * extra, tile_filters + k * extra, tile_pixels + 8 * extra) }} --window 1
  {% endfor %}
  {# More tiles than the host model has units, and they run on from image to image. #}
  {{ line }} --layout nchw {{ channels(operation, 3 * tile_pixels // 32, 16, 24, "12,14") }} --window 1,1
  {{ line }} --layout ncw {{ channels(operation, 2, 160, 16, 8, groups=2) }} --window 1
