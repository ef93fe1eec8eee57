summary: >
  Channels-last depthwise layers with one size of window. A thread keeps the weights of a few
  channels in registers and walks down a band of rows, adding each row to every sum that it is in.
extends: grouped/walk.yaml
parameters:
  planes: {about: taps along the depth, tag: d, range: [1, 5], default: 1}
  vector: {about: channels in a thread, tag: v, choices: [1, 2, 4, 8]}
derived:
  form: "'KILN_WALK_PLAIN'"
  weights_bytes: "[planes * window * window * vector * element_bytes * 80, 16384] | min // 16 * 16"
  shared_bytes: "[weights_bytes, statistics * block_size * vector * 16] | max"
rules:
  - require: vector * element_bytes <= 16
    blame: vector
    message: a vector is at most 16 bytes
tests: |
  {% from "conv_correlation/grouped/tests.j2" import walk_tests %}
  {{ walk_tests(operation, types, instance, planes, window, stride, run, [(1, 3 * vector), (1, 88 * vector)]) }}
