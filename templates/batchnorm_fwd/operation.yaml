# The types of the per-channel operands are chosen at run time.
ranks: [2, 3, 4, 5]
roles: [x, y]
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
  structs: kiln_batchnorm_fwd
  header: batchnorm/args.h
  inputs:
    x: {number: KILN_BN_X}
    scale: {number: KILN_BN_SCALE}
    bias: {number: KILN_BN_BIAS}
    residual: {number: KILN_BN_RESIDUAL, is: [optional, never_ignored]}
  outputs:
    y: {number: KILN_BN_RESULT, over: [x, residual]}
    mean: {number: KILN_BN_MEAN, is: optional}
    inv_std: {number: KILN_BN_INV_STD, is: optional}
    running_mean: {number: KILN_BN_RUNNING_MEAN, is: [optional, updated]}
    running_var: {number: KILN_BN_RUNNING_VAR, is: [optional, updated]}
    sums: {number: KILN_BN_SUMS, is: [optional, undescribed]}
