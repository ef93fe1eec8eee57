summary: >
  Channels-last groups of up to 16 channels on the matrix cores. It is
  the depthwise walk, in which a few lanes multiply their 16 channels by a block-diagonal fragment.
extends: grouped/walk.yaml
types: [f16, bf16]
targets: [nvidia, amd_matrix]
parameters:
  stages:
    about: steps' rows in a ring in shared memory, which moves whole lines; with 0, lanes move their own
    tag: p
    choices: [0, 2, 3, 4, 5, 6]
    default: 0
  vector: {about: channels in a lane, tag: v, choices: [4, 8], default: 4}
derived:
  form: "'KILN_WALK_STAGED_QUADS' if stages else 'KILN_WALK_QUADS'"
  planes: 1
  weights_bytes: window * window * 16 * 64 * element_bytes
  sheet_bytes: 2048
  row_sheets: (((run - 1) * down + window - 1 - window // 2 % up) // up + 2) // 2
  ring_sheets: stages * down * row_sheets + up * run
  shared_bytes: weights_bytes + (ring_sheets * sheet_bytes if stages else 0)
rules:
  - require: (vector == 8) == (target.name.startswith("gfx1"))
    blame: vector
    message: a lane has 8 channels on RDNA, and 4 on other chips
  - require: not stages or vector == 4
    blame: stages
    message: the ring is for lanes of 4 channels
  - require: not stages or (block_size == 128 and target.wave_size == 32)
    blame: stages
    message: the ring is for four waves of 32 lanes
  - require: not before
    blame: before
    message: its sums that are redone read the source as it is
  - require: run % (2 * up) == 0
    blame: run
    message: the halves of a run are multiplied together, and each must be a multiple of the stride
tests: |
  {% from "conv_correlation/grouped/tests.j2" import walk_tests %}
  {{ walk_tests(operation, types, instance, 1, window, stride, run, [(4, 6 if stages else 5), (16, 5), (8, 3), (2, 8)]) }}
