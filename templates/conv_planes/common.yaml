# What the `planes` templates of all three directions have in common. runtime/conv/planes/args.h
# defines the words.
parameters:
  rows: {about: of a thread's patch, tag: h, range: [1, 8], default: 4}
  run: {about: "its columns; an odd number keeps threads in different banks", tag: r, range: [1, 16], default: 7}
  taps: {about: along a row for which it reads the sources at once, tag: t, range: [3, 16], default: 7}
  block_size: {about: threads in a block, tag: b, range: [64, 512], step: 64, default: 128}
  blocks_per_unit: {about: that its registers must allow, tag: u, range: [1, 16], default: 4}
  shared_kb: {about: shared memory for a block, tag: s, range: [8, 227]}
derived:
  element_bytes: (types.values() | first).bytes
  shared_bytes: shared_kb * 1024
tests: |
  {% set line = "%s --dtype %s" % (operation | replace("_", "-"), types.values() | first) %}
  {% macro layer(batch, channels, space) -%}
    {{ line }} --shape {{ batch }},{{ channels }},{{ space }} --filters {{ channels }} --groups {{ channels }}
  {%- endmacro %}
  {% for extra in (-1, 0, 1) %}
    {{ layer(2, 3, "%d,%d" % (rows + 2 + extra, run + extra)) }} --window 3,{{ taps + extra }} --pad 0,{{ taps // 2 }} --offset {{ 2 + extra }}
  {% endfor %}
  {{ layer(3, 150, "3,3") }} --window 3,3 --pad 1,1 --accumulate
  {{ layer(1, 2, "21,23") }} --window 5,3 --stride 2,3 --dilation 1,2 --pad 2,3
  {{ layer(2, 2, "9,20") }} --window 2,5 --stride 3,2 --dilation 2,4 --pad 4,9
  {# Too large for a tile. #}
  {{ layer(1, 1, "%d,101" % (shared_bytes // element_bytes // 100)) }} --window 3,2 --stride 2,1 --pad 1,0 --offset 1
  {{ layer(1, 2, shared_bytes // element_bytes // 2 + 1) }} --window 4 --dilation 2 --pad 7
  {% if "after" in instance.settings %}
    {% from "conv_fusion/tests.j2" import fused %}
    {{ fused(layer(2, 5, "5,9") ~ " --window 3,3 --pad 1,1", instance) }}
  {% else %}
    {{ layer(5, 3, "5,9") }} --window 3,3 --pad 1,1 --split-k 1,2,7
  {% endif %}
