derived:
  arithmetic: "'forward_parts'"
  stats: "'recompute'"
  loads_dy: false
  replaced: "'x'"
  can_overflow: types.x | string != "f16"
  result: types.y
  sums: 2
  terms: 5
  has_halves: true
  line: >-
    "batchnorm-fwd --dtype %s --type y=%s" % (types.x, types.y)
