# w has x's type. y's type is chosen at run time.
ranks: [3, 4, 5]
roles: [source]
children: [elementwise, batchnorm_fwd]
types:
  f16: [f16]
  bf16: [bf16]
  f32: [f32]
templates: ../conv_correlation
operands:
  structs: kiln_conv_fwd
  header: conv/correlation/args.h
  inputs:
    x: {number: KILN_CORRELATION_SOURCE}
    w: {number: KILN_CORRELATION_WEIGHTS}
  outputs:
    y: {number: KILN_CORRELATION_TARGET}
