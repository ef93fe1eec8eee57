summary: >
  Many blocks share each slab of channels, in separate kernels: partial sums, their merge, and the
  results. No block waits for another, and an all-reduce across devices can follow the merge.
extends: sweeps.yaml
parameters:
  ends:
    about: uneven ones may lie inside a vector, which is more code
    choices: [even, uneven]
    default: even
derived:
  takes_uneven: ends == "uneven"
rules:
  - require: ends == "even" or (walk != "runs" and 1 < vector and types.x.bytes < 8)
    blame: ends
    message: uneven ends are for vectors of the rows and ragged walks, and not for f64
