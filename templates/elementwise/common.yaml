# What all the elementwise templates have in common.
parameters:
  function:
    about: from the functions section; without it, the entry stands for each of them in turn
    functions: "true"
    kind: "'%dto%d' % (function.inputs | length, function.outputs | length)"
derived:
  inputs: function.most("inputs")
  outputs: function.most("outputs")
  operands: inputs + outputs
  # Tests take this one through every shape, and the slot's other functions through one.
  sample: function.functions[-1]
  test_type: "'f16' if types.data.name == 'any' else types.data.name"
  # Tests set scalars, since a default such as 1 would hide one that is left out.
  test_line: >-
    "elementwise --fn %s --dtype %s" % (sample, test_type)
    ~ (" --set %s=-3" % sample.scalars[0][0] if sample.scalars else "")
    ~ (" --set %s=0.5" % sample.scalars[-1][0] if sample.scalars[1:] else "")
  mixed_types: >-
    "--type %s=f32 --type %s=bf16" % (sample.inputs[-1], sample.outputs[0])
    if types.data.name == "any" else ""
