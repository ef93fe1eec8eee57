# The types of y and of the indices are chosen at run time.
ranks: [3, 4, 5]
roles: [x]
types:
  f16: [f16]
  bf16: [bf16]
  f32: [f32]
  f64: [f64]
operands:
  structs: kiln_pool_fwd
  header: pool/args.h
  inputs:
    x: {number: KILN_POOL_X}
  outputs:
    y: {number: KILN_POOL_Y}
    indices: {number: KILN_POOL_INDICES, is: optional}
