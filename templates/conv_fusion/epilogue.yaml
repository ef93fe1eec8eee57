# For a template of the forward pass or the data gradient whose epilogue is that of epilogue.j2.
parameters:
  after:
    about: the functions that can be applied to the sums, as in `bias_relu or bias_silu`
    functions: "true"
    default: none
    always: none
  whole_inputs:
    about: how many of their last inputs are whole, as a residual is; the others are for each channel
    tag: whole
    range: [0, 3]
    default: 0
  statistics:
    about: 1 if it can also take the mean and variance of each channel of the result
    tag: stats
    choices: [0, 1]
    default: 0
derived:
  # At least one, since arrays have this many rows.
  channel_inputs: "[after.most('inputs') - 1, 1] | max"
  summed_outputs: "[after.most('outputs') - 1, 0] | max"
  abilities: statistics
rules:
  - require: >-
      not summed_outputs or
      (instance.entry.template.name in ("hopper_im2col", "hopper_halo") and not (statistics or splits))
    blame: after
    message: >-
      a function of several outputs is compiled only into hopper_im2col and hopper_halo, without
      statistics or splits; leave it to child plans
  - require: not whole_inputs or after.most("inputs") > whole_inputs
    blame: whole_inputs
    message: no function in `after` has that many inputs after its first; add one, or take fewer whole
  - require: >-
      whole_inputs < 2 or (instance.entry.template.name in ("hopper_im2col", "hopper_halo") and
                           after.functions | length == 1)
    blame: whole_inputs
    message: only hopper_im2col and hopper_halo take several whole inputs, and for a single function
