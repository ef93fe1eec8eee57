# The weight gradient on the portable matrix engine.
extends: [gemm_tile.yaml, ../matrix/loop.yaml]
parameters:
  x_vector_bytes: {about: of x in one copy, tag: x, choices: [2, 4, 8, 16], default: 16}
  dy_vector_bytes: {about: of dy in one copy, tag: y, choices: [2, 4, 8, 16], default: 16}
  vectors: {about: the axis that copies run along, choices: [channels, pixels], default: channels}
derived:
  algorithm: "'kiln_conv_bwd_weight_gemm'"
  element: types.x
  image_is_rows: false
  tile_rows: tile_filters
  image_places: tile_columns
  plain_places: tile_filters
  image_is_depth_fast: vectors == "pixels"
  plain_is_depth_fast: vectors == "pixels"
  image_vector_bytes: x_vector_bytes
  plain_vector_bytes: dy_vector_bytes
tests: |
  {% set line = "conv-bwd-weight --dtype %s%s --layout" % (element, " --math tf32" if "TF32" in core else "") %}
  {% set k, c = plain_vector, image_vector %}
  {% if vectors == "pixels" %}
    {% set v = [k, c] | max %}
    {% for more in (-1, 0, 1) %}
      {{ line }} ncw --shape 1,{{ tile_columns + more }},{{ tile_depth + more * v }} --filters {{ tile_filters + more }} --window 1
    {% endfor %}
    {# More positions than the table holds. #}
    {{ line }} nchw --shape {{ table_depths // (15 * v) + 1 }},6,{{ 3 * v }},5 --filters 4 --groups 2 --window 1,1 --split-k 1,3 --accumulate
  {% else %}
    {% for more in (-1, 0, 1) %}
      {{ line }} nwc --shape 1,{{ tile_columns + more * c }},{{ tile_depth + more }} --filters {{ tile_filters + more * k }} --window 1
    {% endfor %}
    {{ line }} nhwc --shape 3,{{ 3 * c }},{{ table_depths // 24 + 1 }},11 --filters {{ k }} {{ "" -}}
      --window 3,2 --stride 1,2 --pad 1,3 --pad-end 0,1 --split-k 1,2 --accumulate
    {{ line }} ndhwc --shape 1,{{ 2 * c }},3,4,3 --filters {{ 2 * k }} --groups 2 {{ "" -}}
      --window 2,3,2 --dilation 2,1,1 --pad 1,1,1 --type dw=f32
  {% endif %}
  {% if k == 1 and c == 1 %}
    {# So few filters that x and dy change places. #}
    {{ line }} nchw --shape 2,13,5,4 --filters 3 --window 3,2 --dilation 1,2 --pad 1,0 --pad-end 2,1
    {{ line }} nchw --shape 2,5,3,4 --filters 3 --window 2,2 --pad 1,0
  {% endif %}
