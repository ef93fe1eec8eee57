derived:
  direction: "'infer'"
  stats: "'saved'"
  loaded: "['x']"
  result: types.y
  sums: 0
  terms: 3
  has_halves: false
  line: >-
    "batchnorm-infer --dtype %s --type y=%s" % (types.x, types.y)
