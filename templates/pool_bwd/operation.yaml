# The type of the indices is chosen at run time.
ranks: [3, 4, 5]
roles: [dx, dy]
types:
  f16: [f16, f16]
  bf16: [bf16, bf16]
  f32: [f32, f32]
  f64: [f64, f64]
  f16_f32: [f16, f32]
  bf16_f32: [bf16, f32]
  any: [any, any]
operands:
  structs: kiln_pool_bwd
  header: pool/args.h
  inputs:
    dy: {number: KILN_POOL_Y}
    indices: {number: KILN_POOL_INDICES, is: optional}
  outputs:
    dx: {number: KILN_POOL_X}
