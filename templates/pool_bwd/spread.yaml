summary: >
  Windows of any size that lie side by side, global ones included. A thread reads one window of a
  vector of channels and writes the window, or a piece of each of its rows. Nothing is added up.
extends: tuned.yaml
parameters:
  depth: {about: stores that a thread should make, tag: d, range: [1, 64], default: 4}
derived:
  walk: "'channels'"
  channels: vector
  tuning_fields: "['depth']"
tests: |
  {% set start = line ~ " --layout channels-last" %}
  {% for count in (block_size - 1, block_size, block_size + 1) %}
    {% set shape = "--shape 1,%d,%d" % (vector, count) %}
    {{ start }} {{ shape }} --window 1 {{ variants[-loop.index] }}
  {% endfor %}
  {% set window = "--window 2,3,3 --stride 2,3,3 --pad 1,0,1" %}
  {% for flags in variants %}
    {% set rounding = "--ceil" if loop.index is even %}
    {{ start }} --shape 2,{{ 3 * vector }},4,8,6 {{ window }} {{ rounding }} {{ flags }}
  {% endfor %}
  {% for flags in variants[::3] %}
    {{ start }} --shape 2,{{ 2 * vector }},3,{{ depth + 1 }} --window 3,{{ depth + 1 }} {{ flags }}
  {% endfor %}
