# What `depthwise_direct` has in all directions. runtime/conv/direct/args.h defines the words.
parameters:
  window: {about: taps along the height and the width, tag: w, range: [2, 9]}
  rows: {about: of a thread's patch with a stride of 1, tag: h, range: [1, 14]}
  vector:
    about: sources in a load. With 2 it takes only channels-first rows of even width, and is faster
    tag: v
    choices: [1, 2]
    default: 1
  block_size: {about: threads in a block, tag: b, choices: [64, 128, 256, 512], default: 128}
  blocks_per_unit: {about: that its registers must allow, tag: u, range: [1, 16], default: 4}
derived:
  element_bytes: (types.values() | first).bytes
  is_transposed: (operation == "conv_bwd_data") | int
  columns: 2 * vector
  strided_rows: (rows + 1) // 2 * (1 + is_transposed)
tests: |
  {% set line = "%s --dtype %s" % (operation | replace("_", "-"), types.values() | first) %}
  {% macro layer(layout, batch, channels, height, width, pad) -%}
    {{ line }} --layout {{ layout }} --shape {{ batch }},{{ channels }},{{ height }},{{ width }} --filters {{ channels }} --groups {{ channels }} --window {{ window }},{{ window }} --pad {{ pad }}
  {%- endmacro %}
  {% set same = "%d,%d" % (window // 2, window // 2) %}
  {% set first, last = "nchw", "nhwc" if vector == 1 else "nchw" %}
  {% for extra in (-1, 0, 1) %}
    {{ layer(first, 2, 3, 2 * rows + extra, 2 * columns + extra * vector, same) }}
    {{ layer(last if extra else first, 3, 9, 2 * rows + window + extra, 4 * (3 + extra), "%d,%d" % (1 + extra, window // 2 + (extra if vector == 1 else 0))) }} --stride 2,2
  {% endfor %}
  {{ layer(first, 1, 2, 9, 8, same) }} --offset {{ vector }}
  {{ layer(last, 1, 70, 2 * window, 4 * window, "%d,%d" % (2 * window, window // 2)) }} --dilation 2,{{ 3 if vector == 1 else 1 }}
  {% if "after" in instance.settings %}
    {% from "conv_fusion/tests.j2" import fused %}
    {{ fused(layer(first, 2, 5, 5, 10, same), instance) }}
  {% else %}
    {{ layer(first, 5, 2, 31, 30, same) }} --split-k 1,2,7 --accumulate
    {{ layer(last, 5, 11, 9, 12, same) }} --split-k 1,3
  {% endif %}
