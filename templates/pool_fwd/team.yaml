summary: >
  A team of threads reduces each large window in parallel. If the windows are too few to fill the
  device, several teams share each, and a second kernel merges their results from the workspace.
extends: common.yaml
parameters:
  walk:
    about: what a vector lies along; a single element of the channels walk suits any layout
    choices: [channels, rows]
  vector_bytes: {about: of x in one access, tag: v, choices: [2, 4, 8, 16], default: 16}
  depth: {about: loads that a thread has in flight, tag: d, range: [1, 16], default: 4}
  threads_per_unit: {about: to leave registers for, tag: t, range: [256, 2048], default: 1024}
  full_threads_per_unit: {about: the same with indices, tag: f, range: [256, 2048], default: 768}
derived:
  position_bits: 32
  unit_width: 1
  vector: "[vector_bytes // types.x.bytes, 1] | max"
  outputs: vector if walk == "channels" else 1
  shared_bytes: block_size * outputs * (16 if types.x.bytes == 8 else 8)
rules:
  - require: vector_bytes >= types.x.bytes
    blame: vector_bytes
    message: >-
      a vector of {{ vector_bytes }} bytes does not divide into {{ types.x }} elements;
      use {{ types.x.bytes }} or more
tests: |
  {% set start = line ~ " --layout channels-" ~ ("first" if walk == "rows" else "last") %}
  {% set tile = block_size * depth * vector // outputs %}
  {% for count in (tile - 1, tile, tile + 1) %}
    {{ start }} --shape 2,{{ outputs }},{{ count }} --window {{ count }} {{ variants[count % 2] }}
  {% endfor %}
  {% set window = "--window 3,4,13 --stride 2,3,5 --dilation 2,1,1 --pad 2,1,6 --ceil" %}
  {% for flags in variants | unique %}
    {{ start }} --shape 2,{{ 3 * outputs }},5,6,19 {{ window }} {{ flags }}
  {% endfor %}
  {% for flags in (variants[2], wide_outputs) %}
    {{ start }} --shape 1,{{ 3 * outputs }},13,17 --window 13,17 --split-k 3 {{ flags }}
  {% endfor %}
