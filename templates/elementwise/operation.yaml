# An instance's type is that of all its operands. With `any`, each has its own at run time: f16,
# bf16 or f32, and in the general template also f64.
ranks: [1, 2, 3, 4, 5, 6]
roles: [data]
types:
  f16: [f16]
  bf16: [bf16]
  f32: [f32]
  f64: [f64]
  any: [any]
