summary: >
  3x3 and Dx3x3 windows of stride 1 on wgmma. A patch of x and one of dy enter shared memory once, with
  their halos, and every tap is an offset into them.
extends: hopper.yaml
parameters:
  panel_channels: {about: "channels of a tile, and its filters", tag: c, choices: [32, 64]}
  planes: {about: depths of the window in a tile, tag: d, choices: [1, 3], default: 1}
derived:
  ring_bytes: 225 * 1024
  shared_bytes: ring_bytes + 2048 # room for the barriers, and to align the ring
  slices: 2 if is_tf32 else 1
  turners: 3 if is_tf32 else 0
  lends_registers: is_tf32
  line_cells: 1
  row_channels: 32 if is_tf32 else panel_channels
  bands: panel_channels // row_channels
  shares_x: 0
  shares_dy: 0
  tile_filters: panel_channels
  tile_panels: 9 * planes
  consumers: (3 * planes * panel_channels + 63) // 64
  product_columns: 3 * row_channels
  tile_pitch: tile_panels * panel_channels + 4 # spreads a wave's transposed sums over all banks
rules:
  - require: panel_channels == 64 or not is_tf32
    blame: panel_channels
    message: TF32 takes 64 filters in a product's rows; use 64 channels
  - require: planes == 1 or panel_channels == 32
    blame: planes
    message: the sums of 3 planes of 64 channels do not fit in registers; use 1 plane or 32 channels
tests: |
  {% set flat = "--layout ndhwc --window %d,3,3" % planes %}
  {% for extra in (-1, 0, 1) %}
    {% set width = panel_channels + 8 * extra %}
    {{ test_line }} {{ flat }} --shape 1,{{ width }},{{ planes }},{{ 8 + extra }},{{ 16 + extra }} --filters {{ width }} --pad 0,1,1
  {% endfor %}
  {% for images in (2, 4, 8, 16) %}
    {{ test_line }} {{ flat }} --shape {{ 2 * images }},16,{{ planes }},19,{{ 48 // images }} --filters 24 --pad 0,1,1 --split-k 1,2,3
  {% endfor %}
  {{ test_line }} --layout ndhwc --window 3,3,3 --shape 2,{{ panel_channels + 8 }},4,5,11 --filters 16 --pad 1,1,1 --type dw=f32 --split-k 1,4,18
  {{ test_line }} --layout ndhwc --window 3,3,3 --shape 2,48,5,9,6 --filters 80 --groups 2 --stride 2,1,1 --dilation 1,3,2 --pad 2,0,5 --pad-end 0,4,1 --accumulate
  {# Over 32 steps in a block, and too little workspace for a part from each, so that teams must form. #}
  {{ test_line }} {{ flat }} --shape 16,8,{{ planes }},2,67 --filters 24 --pad 0,1,1 --split-k 1,2 --workspace-limit 0
  {{ test_line }} {{ flat }} --shape 2,24,{{ planes }},17,15 --filters 40 --pad 0,8,7 --dilation 1,8,7 --split-k 6 --workspace-limit {{ planes * 110000 }}
