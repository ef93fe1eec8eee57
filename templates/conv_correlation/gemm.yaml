# The forward pass and the data gradient on the portable matrix engine. The tile's columns are the
# axis that the source has fast, so that a target of the same layout leaves in whole lines.
extends: [gemm_tile.yaml, ../matrix/loop.yaml]
parameters:
  source_vector_bytes: {about: of x or dy in one copy, tag: x, choices: [2, 4, 8, 16], default: 16}
  weights_vector_bytes: {about: of w in one copy, tag: v, choices: [2, 4, 8, 16], default: 16}
  vectors: {about: the axis that the source's copies run along, choices: [channels, pixels], default: channels}
derived:
  algorithm: "'kiln_correlation_gemm'"
  element: types.source
  image_is_rows: vectors == "channels"
  tile_rows: tile_pixels if image_is_rows else tile_filters
  tile_columns: tile_filters if image_is_rows else tile_pixels
  image_places: tile_pixels
  plain_places: tile_filters
  image_is_depth_fast: vectors == "channels"
  plain_is_depth_fast: operation == "conv_fwd"
  image_vector_bytes: source_vector_bytes
  plain_vector_bytes: weights_vector_bytes
tests: |
  {% set is_forward = operation == "conv_fwd" %}
  {% set verb, result = ("conv-fwd", "y") if is_forward else ("conv-bwd-data", "dx") %}
  {% set line = "%s --dtype %s%s --layout" % (verb, element, " --math tf32" if "TF32" in core else "") %}
  {# A problem by its source's channels, its target's filters and the rest of its shape. #}
  {% macro layer(batch, channels, filters, space) -%}
    --shape {{ batch }},{{ channels if is_forward else filters }},{{ space }} --filters {{ filters if is_forward else channels }}
  {%- endmacro %}
  {% set c = [image_depths, plain_depths] | max %}
  {% set k = plain_vector // plain_depths %}
  {% set p = image_vector // image_depths %}
  {% set flat, plane, volume = ("nwc", "nhwc", "ndhwc") if image_is_rows else ("ncw", "nchw", "ncdhw") %}
  {% for more in (-1, 0, 1) %}
    {{ line }} {{ flat }} {{ layer(1, tile_depth + more * c, tile_filters + more * k, tile_pixels + more * p) }} --window 1
  {% endfor %}
  {% if p > 1 %}
    {# More depth than the table holds. #}
    {{ line }} {{ plane }} {{ layer(3, table_depths + c, 3 * k, "%d,3" % p) }} --window 1,1 --type {{ result }}=f32
    {{ line }} {{ flat }} {{ layer(2, 2 * c, 2 * k, p) }} --groups 2 --window 1 --accumulate
  {% else %}
    {{ line }} {{ plane }} {{ layer(2, (table_depths // (6 * c) + 1) * c, k, "4,5") }} --window 3,2 --pad 1,3 --pad-end 0,1 --accumulate
    {{ line }} {{ plane }} {{ layer(2, c, 4 * k, "7,5") }} --window 3,1 --stride 2,2 --pad 1,0
    {{ line }} {{ volume }} {{ layer(1, 2 * c, 2 * k, "3,4,3") }} --groups 2 --window 2,3,2 --dilation 2,1,1 --stride 1,2,1 --pad 1,1,1 --type {{ result }}=f32
  {% endif %}
