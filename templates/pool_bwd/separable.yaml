summary: >
  For averages and sums. A block adds up a box of dy in shared memory along its rows, and then down
  its columns. At stride 1 neighbouring elements share their windows, so a large window costs little
  more than a small one.
extends: ../pool/box.yaml
types: [f16, bf16, f32, f16_f32, bf16_f32]
parameters:
  block_size: {about: threads in a block, tag: b, choices: [128, 256, 512], default: 256}
  shared_kb: {about: shared memory that a box may fill, tag: s, range: [8, 64], default: 54}
  run: {about: results that a thread works out together, tag: r, range: [4, 12], step: 2, default: 10}
derived:
  spans_slices: "false"
  is_backward: "true"
  selects: "false"
  mode: "'avg'"
tests: |
  {% set line = "pool-bwd --dtype %s --type dy=%s" % (types.dx, types.dy) %}
  {% for problem in problems + [dilated_problem] * 2 %}
    {{ line }} {{ problem }} --mode {{ loop.cycle("avg", "sum", "avg --exclude-pad", "avg") }}
  {% endfor %}
