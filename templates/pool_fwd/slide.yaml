summary: >
  Each thread takes a vector of windows and slides it along the outermost axis with a window. It
  reduces a slice once for all the windows that share it; neighbours share loads through the L1.
extends: common.yaml
parameters:
  walk:
    about: >-
      what a vector lies along, or taps to read one window's row with a load. A single element of
      the channels walk suits any layout
    choices: [channels, rows, taps]
  vector: {about: outputs that a thread stores together, tag: v, choices: [1, 2, 4, 8]}
  window: {about: taps of the last axis that are read together, tag: w, range: [1, 7]}
  stride:
    about: between windows, on the first axis if that is fixed and on the last in the rows walk
    tag: s
    range: [1, 7]
    default: 1
  first_axis:
    about: whether the outermost axis with a window has this window and stride, or any
    choices: [fixed, any]
    default: fixed
  depth: {about: windows whose loads are in flight together, tag: d, range: [1, 8], default: 1}
  ahead: {about: slices to prefetch ahead; 0 for none, tag: a, range: [0, 16], default: 0}
  threads_per_unit: {about: to leave registers for, tag: t, range: [256, 2048], default: 1024}
  full_threads_per_unit: {about: the same with indices, tag: f, range: [256, 2048], default: 768}
derived:
  is_fixed: first_axis == "fixed"
  has_full: selects or types.x.bytes == 2
  position_bits: 32
  outputs: vector
  unit_width: 2 if selects and types.x.bytes == 2 else 1
  units: (vector + unit_width - 1) // unit_width
  most_slices: "[depth * stride, window - stride] | max if is_fixed else depth"
  shared_bytes: 0
rules:
  - require: stride <= window
    blame: stride
    message: a stride of {{ stride }} leaves gaps between windows; use {{ window }} or less
  - require: walk == "rows" or is_fixed or stride == 1
    blame: stride
    message: stride has no effect on the {{ walk }} walk with any first axis; remove it
  - require: >-
      walk != "rows" or (window - stride <= 2 and stride in (1, 2, 4) and vector >= unit_width)
    blame: walk
    message: >-
      the rows walk needs a stride of 1, 2 or 4, a window of at most two more, and a vector of at
      least {{ unit_width }}; change those, or use the channels walk
  - require: walk != "taps" or (vector == 1 and types.x.bytes >= 4 and window * types.x.bytes == 16)
    blame: walk
    message: the taps walk needs f32 or f64, a vector of 1, and a window that fills 16 bytes
tests: |
  {% set pad = (window - stride + 1) // 2 %}
  {% set is_rows = walk == "rows" %}
  {% set width = 3 * vector * stride if is_rows else 2 * window + 1 %}
  {# Each argument is a list for the axes before the last. #}
  {% macro problem(batch, lengths, windows, strides, pads, last_window=window) -%}
    {{ line }} --layout channels-{{ "last" if walk == "channels" else "first" }} --shape {{
    ([batch, 3 if is_rows else 3 * vector] + lengths + [width]) | join(",") }} --window {{
    (windows + [last_window]) | join(",") }} --stride {{
    (strides + [stride]) | join(",") }} --pad {{ (pads + [pad]) | join(",") }}
  {%- endmacro %}
  {% for count in (depth - 1, depth, 4 * depth + 1) if count > 0 %}
    {{ problem(2, [count * stride], [window], [stride], [pad]) }} {{ variants[loop.revindex0] }}
  {% endfor %}
  {% for flags in variants | unique %}
    {% set lengths = [2 * depth * stride + 1, 4] %}
    {{ problem(2, lengths, [window, 2], [stride, 1], [window - 1, 1]) }} {{ flags }}
    {% if not is_fixed %}
      {% set taps = window if is_rows else window + 2 %}
      {{ problem(1, [11], [4], [loop.index], [3], taps) }} --dilation 2,1 {{ flags }}
    {% endif %}
  {% endfor %}
  {{ problem(block_size // 4 + 1, [window], [window], [stride], [pad]) }} {{ wide_outputs }}
