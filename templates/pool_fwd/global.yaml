summary: >
  Whole planes of channels-last x, as at the end of a classifier. Such problems are over in
  microseconds, so this kernel has few arguments, starts loading at once, and meets at one barrier.
extends: common.yaml
parameters:
  vector_bytes: {about: of x in one access, tag: v, choices: [8, 16], default: 16}
  columns: {about: threads side by side along the channels, tag: c, choices: [4, 8, 16, 32]}
  depth: {about: loads that a thread has in flight, tag: d, range: [1, 16]}
  threads_per_unit: {about: to leave registers for, tag: t, range: [256, 2048], default: 1024}
derived:
  vector: vector_bytes // types.x.bytes
  width: columns * vector
  row_lanes: block_size // columns
  shared_bytes: block_size * vector * ([types.x.bytes, 4] | max)
rules:
  - require: not selects
    blame: mode
    message: "{{ mode }} is not a sum, which this template needs; use the team template"
  - require: width <= block_size
    blame: columns
    message: "{{ columns }} columns hold more channels than a block has threads; use fewer"
tests: |
  {% set start = line ~ " --layout channels-last" %}
  {% for count in (row_lanes * depth - 1, row_lanes * depth, row_lanes * depth + 1) %}
    {{ start }} --shape 2,{{ width }},{{ count }} --window {{ count }}
  {% endfor %}
  {{ start }} --shape 3,{{ 2 * width + vector }},3,5,7 --window 3,5,7 {{ wide_outputs }}
