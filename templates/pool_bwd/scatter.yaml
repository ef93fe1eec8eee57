summary: >
  For max and min. A block keeps a box of dx in shared memory, and adds each window's gradient to
  the one element that its index names, so a window's size does not matter. The sums are whole
  numbers, which makes them the same in any order.
extends: ../pool/box.yaml
types: [f16, bf16, f32, f16_f32, bf16_f32]
parameters:
  block_size: {about: threads in a block, tag: b, choices: [128, 256, 512], default: 512}
  shared_kb: {about: shared memory that a box may fill, tag: s, range: [8, 64], default: 48}
  depth: {about: windows that a thread can hold, tag: d, range: [4, 16], step: 4, default: 12}
derived:
  spans_slices: "true"
  is_backward: "true"
tests: |
  {% set line = "pool-bwd --dtype %s --type dy=%s" % (types.dx, types.dy) %}
  {% set variants = ["--indices plane", "--indices window --type indices=u8", "--mode min --type indices=i64"] %}
  {% for problem in problems + [dilated_problem] * 2 %}
    {{ line }} {{ problem }} {{ loop.cycle(*variants) }}
  {% endfor %}
  {% for flags in variants %}
    {{ line }} --shape 1,3,9,7,11 --window 3,2,4 --stride {{ loop.index }},1,2 --dilation 2,1,1 --pad 2,1,1 {{ flags }}
  {% endfor %}
