# For a template of the forward pass or the data gradient that reads its source through prologue.j2.
parameters:
  before:
    about: the functions that can be applied to the source as it is read, as in `affine_relu`
    functions: function.outputs | length == 1
    slot: 1
    tag: before_
    default: none
    always: none
derived:
  # A row for the source, and one for each further input.
  before_rows: "[before.most('inputs'), 1] | max"
