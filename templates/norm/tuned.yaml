# What the tuned templates have in common.
extends: direction.yaml
parameters:
  walk:
    about: >-
      columns for channels-last, runs for channels-first, and gather for any strides and alignment
    choices: [columns, runs, gather]
  vector_bytes: {about: of x in one access, tag: v, choices: [8, 16], default: 16}
  block_size: {about: the most threads in a block, tag: b, range: [64, 1024], step: 64}
  blocks_per_unit: {about: blocks that the registers must leave room for, tag: u, range: [1, 16]}
  activation: {about: applied to the result, functions: function.is_activation, default: none}
  residual: {about: whether it can take a residual, tag: r, choices: [0, 1], default: 0}
derived:
  gathers: walk == "gather"
  vector: 32 // [types.x.bytes, 4] | max if gathers else vector_bytes // types.x.bytes
  real_bytes: "[types.x.bytes, 4] | max"
  arithmetic_type: "'f64' if real_bytes == 8 else (types.x if is_backward else other_type).name"
  any_planes: vector * 4 // 16
  most_planes: >-
    1 + (is_backward | int) * (any_planes if other_type.name == "any" else 1) + residual * any_planes
  test_types: >-
    "--dtype bf16 --type %s=f32" % other_name if types.x.name == "any" else
    "--dtype %s --type %s=%s" % (types.x, other_name, "f16" if types.x.bytes == 4 else "f32")
    if other_type.name == "any" else "--dtype %s" % types.x
  own_activation: >-
    "--activation " ~ activation.functions[-1].name if activation else ""
  plain_line: >-
    "%s --dtype %s %s" % (verb, "f16" if types.x.name == "any" else types.x,
    "" if none in activation.members else own_activation)
  full_line: >-
    "%s %s %s %s" % (verb, test_types, own_activation, "--residual" if residual else "")
rules:
  - require: vector_bytes == 16 or (walk == "runs" and other_type == types.x and not residual)
    blame: vector_bytes
    message: short vectors are for the runs walk, with one type and no residual
  - require: gathers or types.x.name != "any"
    blame: types
    message: only the gather walk learns x's type at run time
  - require: not gathers or ahead == 0
    blame: ahead
    message: the gather walk loads into registers; remove ahead
