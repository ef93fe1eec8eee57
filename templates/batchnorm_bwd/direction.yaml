parameters:
  stats:
    about: whether mean and inv_std are inputs or come from x
    choices: [saved, recompute]
    default: saved
derived:
  direction: "'bwd'"
  loaded: "['x', 'dy']"
  result: types.dy
  sums: 2 if stats == "saved" else 4
  terms: 6
  has_halves: stats == "saved"
  line: >-
    "batchnorm-bwd --dtype %s --type dy=%s --stats %s" % (types.x, types.dy, stats)
