parameters:
  stats:
    about: whether mean and inv_std are inputs or come from x
    choices: [saved, recompute]
    default: saved
derived:
  arithmetic: "'backward_' ~ stats"
  loads_dy: true
  replaced: "'dy'"
  can_overflow: types.x | string != "f16"
  result: types.dy
  sums: 2 if stats == "saved" else 4
  terms: 7
  has_halves: stats == "saved"
  line: >-
    "batchnorm-bwd --dtype %s --type dy=%s --stats %s" % (types.x, types.dy, stats)
