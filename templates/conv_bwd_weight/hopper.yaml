# What the Hopper templates have in common.
targets: sm_90
parameters:
  math: {about: what f32 is multiplied as, choices: [exact, tf32], default: exact}
derived:
  is_tf32: math == "tf32"
  test_line: "'conv-bwd-weight --dtype %s%s' % (types.x, ' --math tf32' if is_tf32 else '')"
rules:
  - require: (types.x.name == "f32") == is_tf32
    blame: math
    message: "wgmma takes f32 only as TF32; give 'math: tf32' with f32, and with no other type"
