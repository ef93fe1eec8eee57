# dy has x's type. dw's type is chosen at run time.
ranks: [3, 4, 5]
roles: [x]
children: [elementwise, batchnorm_fwd]
types:
  f16: [f16]
  bf16: [bf16]
  f32: [f32]
operands:
  structs: kiln_conv_bwd_weight
  header: conv/args.h
  inputs:
    x: {number: KILN_CONV_X}
    dy: {number: KILN_CONV_DY}
  outputs:
    dw: {number: KILN_CONV_DW}
