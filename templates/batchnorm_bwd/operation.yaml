# dx has dy's type. The types of the per-channel operands are chosen at run time.
ranks: [2, 3, 4, 5]
roles: [x, dy]
templates: ../batchnorm
extends: direction.yaml
types:
  f16: [f16, f16]
  bf16: [bf16, bf16]
  f32: [f32, f32]
  f64: [f64, f64]
  f16_f32: [f16, f32]
  bf16_f32: [bf16, f32]
operands:
  structs: kiln_batchnorm_bwd
  header: batchnorm/args.h
  inputs:
    x: {number: KILN_BN_X}
    dy: {number: KILN_BN_DY}
    scale: {number: KILN_BN_SCALE}
    mean: {number: KILN_BN_MEAN, is: optional}
    inv_std: {number: KILN_BN_INV_STD, is: optional}
    bias: {number: KILN_BN_BIAS, is: optional}
    residual: {number: KILN_BN_RESIDUAL, is: [optional, never_ignored]}
  outputs:
    dx: {number: KILN_BN_RESULT, over: dy}
    dscale: {number: KILN_BN_DSCALE}
    dbias: {number: KILN_BN_DBIAS}
    dresidual: {number: KILN_BN_DRESIDUAL, is: optional, over: [dy, residual]}
    sums: {number: KILN_BN_SUMS, is: [optional, undescribed]}
