summary: >
  A thread keeps a tile of dx in registers, reads each window that meets it once, and adds the
  window's gradient to the elements that it belongs to, in a fixed order.
extends: tuned.yaml
parameters:
  vector: {about: elements of dx that a thread stores together, tag: v, choices: [1, 2, 4, 8, 16]}
  walk:
    about: what a vector lies along; a single element of the channels walk suits any layout
    choices: [channels, rows]
  window: {about: on the last two axes; 0 for any, tag: w, range: [0, 7], default: 0}
  stride: {about: of that window, tag: s, range: [1, 4], default: 1}
  rows: {about: of the tile, tag: r, range: [1, 8], default: 2}
  columns: {about: of the tile; the rows walk has one vector, tag: c, range: [1, 8], default: 2}
  read:
    about: windows of a row that the rows walk reads with one load
    tag: l
    choices: [1, 4, 8]
    default: 1
derived:
  is_fixed: window > 0
  channels: vector if walk == "channels" else 1
  tile_columns: columns if walk == "channels" else vector
  # How far past a window's start the tiles lie on the last axis. Vectors along rows start at
  # element 0, so theirs is the usual pad.
  phase: (window - stride + 1) // 2 % stride if is_fixed and walk == "rows" else 0
  # Windows that start before a tile and reach it, and all that a pass reads.
  rows_before: (window - 1) // stride if is_fixed else 0
  columns_before: (window - 1 - phase) // stride if is_fixed else 0
  row_windows: rows_before + rows // stride if is_fixed else 2
  column_windows: columns_before + (phase + tile_columns - 1) // stride + 1 if is_fixed else 2
  tuning_fields: >-
    ["window", "stride", "phase", "rows", "tile_columns", "row_windows", "column_windows",
     "read"]
rules:
  - require: stride <= window or stride == 1
    blame: stride
    message: a stride of {{ stride }} needs a window of as many taps or more; set one
  - require: rows % stride == 0 and tile_columns % stride == 0
    blame: stride
    message: the tile is {{ rows }} by {{ tile_columns }}; make both multiples of the stride
  - require: walk == "channels" or columns == 2
    blame: columns
    message: a tile of the rows walk is one vector wide; remove columns
  - require: >-
      read == 1 or (walk == "rows" and read * types.dy.bytes == 16 and columns_before == 0 and
      vector == read * stride and stride <= 2 and is_fixed)
    blame: read
    message: >-
      a read is the 16 bytes of windows that start in a tile of the rows walk, at a stride of 1 or
      2, and none may start before it
  - require: vector <= 8 or read > 1
    blame: vector
    message: a vector of 16 needs a read of 8; set that, or use less
tests: |
  {% set is_rows = walk == "rows" %}
  {% set taps = window or 5 %}
  {% set pad = (taps - stride + 1) // 2 %}
  {% macro problem(shape, windows, strides, pads) -%}
    {{ line }} --layout channels-{{ "first" if is_rows else "last" }} --shape {{
    shape | join(",") }} --window {{ windows | join(",") }} --stride {{
    strides | join(",") }} --pad {{ pads | join(",") }}
  {%- endmacro %}
  {% for flags in variants %}
    {% set edge = loop.index0 % 3 - 1 %}
    {% set width = 3 * tile_columns + (0 if is_rows else edge + 1) %}
    {% set step = stride if is_fixed else edge + 2 %}
    {% set shape = [2, 3 * channels, 4, taps * rows + edge, width] %}
    {% set pads = [1, loop.index0 % taps, pad if is_rows else loop.index % taps] %}
    {% set rounding = "--ceil" if loop.index is even and read == 1 %}
    {{ problem(shape, [3, taps, taps], [edge + 2, step, step], pads) }} {{ rounding }} {{ flags }}
  {% endfor %}
  {% set shape = [block_size + 1, channels, taps, 2 * tile_columns] %}
  {{ problem(shape, [taps, taps], [stride, stride], [0, pad]) }} {{ variants[0] }}
