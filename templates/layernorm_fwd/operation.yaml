# The types of the other operands are chosen at run time, as is one that says `any`.
ranks: [2, 3, 4, 5]
roles: [x, y]
templates: ../norm
children: [elementwise]
types:
  f16: [f16, f16]
  bf16: [bf16, bf16]
  f32: [f32, f32]
  f64: [f64, f64]
  f16_any: [f16, any]
  bf16_any: [bf16, any]
  f32_any: [f32, any]
  any: [any, any]
operands: ../norm/fwd_operands.yaml
