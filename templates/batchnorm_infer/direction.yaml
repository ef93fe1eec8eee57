derived:
  arithmetic: "'inference'"
  stats: "'saved'"
  loads_dy: false
  replaced: "'x'"
  can_overflow: types.x | string != "f16"
  result: types.y
  sums: 0
  terms: 4
  has_halves: false
  line: >-
    "batchnorm-infer --dtype %s --type y=%s" % (types.x, types.y)
