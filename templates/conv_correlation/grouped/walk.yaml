# What the templates of walk.j2 have in common.
extends: [common.yaml, ../../conv_fusion/prologue.yaml]
parameters:
  window: {about: taps along the height and the width, tag: w, range: [2, 9]}
  stride: {about: along both; a stride of 1 takes any dilation, tag: s, choices: [1, 2], default: 1}
  ahead: {about: steps by which it prefetches into the L2, tag: a, range: [0, 8], default: 0}
  accumulates: {about: 0 leaves sums that add to the target to another, tag: c, choices: [0, 1], default: 1}
derived:
  up: "stride if operation == 'conv_bwd_data' else 1"
  down: stride // up
rules:
  - require: (run - 1) * down + window <= 31
    blame: run
    message: a run may meet at most 31 sources
  - require: run % up == 0
    blame: run
    message: a data gradient's run must be a multiple of the stride
  - require: up == 1 or not statistics
    blame: statistics
    message: a strided data gradient leaves them to a child plan
