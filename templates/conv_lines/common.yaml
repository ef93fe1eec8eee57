# What `depthwise_matrix` has in all directions. runtime/conv/lines/args.h defines the words.
types: [f16, bf16]
targets: nvidia
parameters:
  rows: {about: the most taps along the height that it takes at once, tag: r, range: [1, 13]}
  columns: {about: and along the width, tag: w, range: [1, 31], default: 8}
  channels: {about: of a block; each wave has two, tag: c, choices: [16, 32], default: 32}
  stages: {about: rows of a line that are on their way, tag: p, choices: [2, 4, 8], default: 4}
  blocks_per_unit: {about: that its registers must allow, tag: u, range: [1, 4], default: 1}
derived:
  block_size: 16 * channels
  # Each takes 16 of the sources that a run of 8 targets meets.
  products: (columns + 22) // 16
  # An odd number of chunks, which spreads the banks.
  plane_pitch: 120 + 16 * products
  stage_bytes: 256 * channels
  planes_bytes: 2 * plane_pitch * channels
  sums_taps: (operation == "conv_bwd_weight") | int
tests: |
  {% from "conv_fusion/tests.j2" import fused %}
  {% set line = operation | replace("_", "-") ~ " --dtype " ~ (types.values() | first) %}
  {% macro layer(batch, count, space, layout="nhwc") -%}
    {{ line }} --layout {{ layout }} --shape {{ batch }},{{ count }},{{ space }} --filters {{ count }} --groups {{ count }}
  {%- endmacro %}
  {% set same = "--window %d,7 --pad %d,3" % (rows, rows // 2) %}
  {{ layer(1, channels + 8, "2,123") }} {{ same }} --split-k 1
  {{ layer(14, 8, "%d,7" % rows) }} {{ same }} --split-k 1,2
  {{ layer(2, 8, "%d,9" % (rows + 1)) }} --window {{ rows }},{{ columns }} --pad 0,{{ columns + 1 }} --pad-end 1,0 --split-k 1
  {{ layer(3, 8, "6,11") }} {{ same }} --stride 2,2 --split-k 1
  {{ layer(10, 8, "40", "nwc") }} --window {{ columns }} --pad 4 --split-k 2
  {{ layer(1, 16, "2,5,11", "ndhwc") }} --window 1,{{ [rows, 2] | min }},3 --dilation 1,2,3 --pad 0,3,2 --stride 1,1,2 --split-k 1
  {% if sums_taps %}
  {{ layer(2, 8, "5,9") }} --window {{ rows + 1 }},{{ 2 * columns + 1 }} --pad {{ rows // 2 }},{{ columns }} --split-k 1
  {% else %}
  {{ fused(layer(2, 8, "2,9") ~ " " ~ same, instance) }}
  {% endif %}
