derived:
  direction: "'fwd'"
  stats: "'recompute'"
  loaded: "['x']"
  result: types.y
  sums: 2
  terms: 4
  has_halves: true
  line: >-
    "batchnorm-fwd --dtype %s --type y=%s" % (types.x, types.y)
