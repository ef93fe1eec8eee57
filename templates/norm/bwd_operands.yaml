# The operands of group and layer norm, backward.
structs: kiln_norm_bwd
header: norm/args.h
inputs:
  x: {number: KILN_NORM_X}
  dy: {number: KILN_NORM_DY}
  mean: {number: KILN_NORM_MEAN, is: optional}
  inv_std: {number: KILN_NORM_INV_STD}
  scale: {number: KILN_NORM_SCALE, is: optional}
  bias: {number: KILN_NORM_BIAS, is: optional}
  residual: {number: KILN_NORM_RESIDUAL, is: optional}
outputs:
  dx: {number: KILN_NORM_RESULT, over: [x, dy]}
  dscale: {number: KILN_NORM_DSCALE, is: optional}
  dbias: {number: KILN_NORM_DBIAS, is: optional}
  dresidual: {number: KILN_NORM_DRESIDUAL, is: optional}
