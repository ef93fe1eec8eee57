summary: >
  Packed channels-first tensors whose windows lie side by side, so that a window's row is a run of
  dx. Threads store aligned vectors of the flat dx, so rows may have any length.
extends: tuned.yaml
parameters:
  depth: {about: vectors whose loads are in flight together, tag: d, range: [1, 8], default: 2}
derived:
  walk: "'rows'"
  channels: 1
  tuning_fields: "['depth']"
rules:
  - require: vector * types.dx.bytes <= 16
    blame: vector
    message: "{{ vector }} elements of {{ types.dx }} are over 16 bytes; use fewer"
tests: |
  {% set tile = block_size * depth * vector %}
  {% set window = [vector - 1, 1] | max %}
  {% for count in (tile - 1, tile, tile + 1) %}
    {% set flags = variants[-loop.index] %}
    {{ line }} --shape 1,1,{{ count }} --window {{ window }} --stride {{ window }} {{ flags }}
  {% endfor %}
  {% for flags in variants %}
    {% set taps = window + 2 %}
    {% set length = 3 * taps + loop.index0 % 3 %}
    {{ line }} --shape 3,5,{{ length }} --window {{ taps }} --stride {{ taps }} {{ flags }}
    {{ line }} --shape 2,3,6,{{ length }} --window 3,{{ taps }} --stride 3,{{ taps }} {{ flags }}
  {% endfor %}
  {% for flags in variants[::3] %}
    {{ line }} --shape 3,7,3,3 --window 3,3 {{ flags }}
    {% set half = [vector // 2, 1] | max %}
    {{ line }} --shape 3,5,{{ 3 * half }} --window {{ half }} --stride {{ half }} {{ flags }}
  {% endfor %}
