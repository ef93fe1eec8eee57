summary: >
  Channels-first layers of one tap on wgmma, read where they lie. A step takes 128 bytes of pixels of one
  image, and they are the fast axis of both operands.
extends: hopper_panels.yaml
derived:
  turners: 0
  tile_pitch: tile_columns + 8 # spreads a wave's pairs of sums over all banks
tests: |
  {% for extra in (-1, 0, 1) %}
    {{ test_line }} --layout ncw --shape 1,{{ tile_columns + 4 * extra }},{{ 64 + 8 * extra }} --filters {{ tile_filters + extra }} --window 1
  {% endfor %}
  {{ test_line }} --layout nchw --shape 5,24,12,14 --filters 14 --groups 2 --window 1,1 --split-k 1,2,3 --accumulate
