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
