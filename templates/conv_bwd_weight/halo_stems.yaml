# What the stem and stem_interleaved templates have in common.
extends: halo.yaml
types: [f16, bf16]
parameters:
  filters: {about: in a job, tag: k, range: [16, 128], step: 16}
derived:
  form: "'KILN_HALO_STEM'"
  run: 1
  slide: 1
  tile_rows: 16
  column_channels: 1
  job_columns: 16 * tiles
  piece_filters: 16
  pieces: filters // 16
tests: |
  {% set line = "conv-bwd-weight --dtype %s" % types.x %}
  {% for more in (-1, 0, 1) %}
    {{ line }} --layout nwc --shape 1,1,{{ job_columns + 15 + 2 * more }} --filters {{ filters + more }} --window {{ job_columns + more }}
  {% endfor %}
  {{ line }} --layout nhwc --shape 3,3,20,24 --filters {{ filters + 8 }} --window 3,5 --stride 2,2 --pad 1,2 --split-k 1,2
  {% if images > 1 %}
    {{ line }} --layout nhwc --shape {{ 2 * images + 1 }},3,5,16 --filters {{ filters }} --window 3,3 --pad 1,1
  {% endif %}
  {{ line }} --layout ndhwc --shape 1,2,3,4,9 --filters 8 --window 2,2,3 --dilation 1,2,2 --pad 1,0,3
