# The functions that the library itself relies on, so every catalog has them.
copy: # with a change of type or layout
  inputs: [a]
  outputs: {out: a}
zeros_like:
  inputs: [a]
  outputs: {out: "select(0, a, 0)"}
relu:
  inputs: [a]
  outputs: {out: "max(a, 0)"}
