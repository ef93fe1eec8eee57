# The operands of group and layer norm, forward.
structs: kiln_norm_fwd
header: norm/args.h
inputs:
  x: {number: KILN_NORM_X}
  scale: {number: KILN_NORM_SCALE, is: optional}
  bias: {number: KILN_NORM_BIAS, is: optional}
  residual: {number: KILN_NORM_RESIDUAL, is: optional}
outputs:
  y: {number: KILN_NORM_RESULT, over: [x, residual]}
  mean: {number: KILN_NORM_MEAN, is: optional}
  inv_std: {number: KILN_NORM_INV_STD, is: optional}
