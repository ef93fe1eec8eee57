summary: >
  Any strides and any element-aligned pointers, in 64-bit arithmetic. A thread sums one element of
  the result at a time, straight from the definition.
extends: [../conv_fusion/prologue.yaml, ../conv_fusion/epilogue.yaml]
parameters:
  block_size: {about: threads in a block, tag: b, range: [64, 1024], step: 64}
  # It applies any function, so that buffers too poorly aligned for a fused instance need no more
  # workspace than that does.
  before: {about: as in prologue.yaml, functions: function.outputs | length == 1, slot: 1,
           tag: before_, default: none or all}
  after: {about: as in epilogue.yaml, functions: function.outputs | length == 1, default: none or all}
  whole_inputs: {about: as in epilogue.yaml, tag: whole, choices: [1], default: 1}
  statistics: {about: it leaves them to a child plan, choices: [0], default: 0}
derived:
  blocks_per_unit: "[512 // block_size, 1] | max"
tests: |
  {% set verb = operation | replace("_", "-") %}
  {% set result = "y" if verb == "conv-fwd" else "dx" %}
  {% set line = "%s --dtype %s" % (verb, types.source) %}
  {% for extra in (-1, 0, 1) %}
    {{ line }} --shape 1,1,{{ block_size + extra }} --filters 1 --window 1 --offset 1
  {% endfor %}
  {{ line }} --shape 3,4,9,7 --filters 6 --groups 2 --window 3,2 --stride 2,1 --pad 1,3 --pad-end 0,1 --accumulate
  {{ line }} --shape 2,3,4,5,9 --layout ndhwc --filters 4 --window 2,3,2 --dilation 2,1,4 --stride 1,3,2 --pad 1,1,1 --type {{ result }}=f32
  {{ line }} --shape 2,2,5,6 --filters 3 --window 2,2 --strides w=-1,3,6,13
  {{ line }} --shape 2,3,5,6 --filters 3 --window 2,2 --pad 1,1 --before relu --after relu.backward --workspace-limit 1
