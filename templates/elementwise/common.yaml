# What all the elementwise templates have in common.
parameters:
  function:
    about: from the functions section; without it, the entry stands for every function
    functions: "true"
derived:
  inputs: function.inputs | length
  outputs: function.outputs | length
  operands: inputs + outputs
  # Tests set scalars, since a default such as 1 would hide one that is left out.
  test_line: >-
    "elementwise --fn %s --dtype %s" % (function, "f16" if types.data.name == "any" else types.data)
    ~ (" --set %s=-3" % function.scalars[0][0] if function.scalars else "")
    ~ (" --set %s=0.5" % function.scalars[-1][0] if function.scalars[1:] else "")
  mixed_types: >-
    "--type %s=f32 --type %s=bf16" % (function.inputs[-1], function.outputs[0])
    if types.data.name == "any" else ""
