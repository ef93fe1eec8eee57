# What the grouped and grouped_fma templates have in common.
extends: halo.yaml
parameters:
  slide: {about: taps along w that share loads of x; 1 takes any stride, tag: w, range: [1, 16]}
  run: {about: outputs in a strip; odd ones avoid bank conflicts, tag: r, range: [1, 16], default: 7}
derived:
  images: 1
tests: |
  {% set line = "conv-bwd-weight --dtype %s" % types.x %}
  {% set plane = line ~ " --layout nhwc" %}
  {% set kinds = filters if filters > 8 or piece_filters == 1 else 1 %}
  {% set height = [job_columns * column_channels // [kinds, column_channels] | max, 1] | max %}
  {% set group = "--filters %d --groups %d" % (24 // kinds * kinds or kinds, 24 // kinds or 1) %}
  {% set channels = 24 // kinds * kinds or kinds %}
  {% for more in (-1, 0, 1) if run + more > 0 %}
    {{ plane }} --shape 1,{{ channels }},{{ height + 3 }},{{ run + slide - 1 + more }} {{ group }} --window {{ [height + more, 1] | max }},{{ slide }} --split-k 1
  {% endfor %}
  {{ line }} --layout nwc --shape 5,{{ channels }},{{ 33 * run }} {{ group }} --window {{ 2 * slide - (1 if slide > 3 else 0) }} --pad {{ slide }} --split-k 1,2
  {{ line }} --layout ndhwc --shape 1,6,2,3,{{ run }} --filters 9 --groups 3 --window 2,1,{{ slide }} --pad 1,0,{{ slide }} --stride 1,2,{{ 1 if slide > 1 else 2 }}
