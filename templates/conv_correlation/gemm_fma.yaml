summary: >
  An implicit GEMM in true f32 arithmetic. A block takes one tile of pixels and filters, and each
  thread keeps a small tile of sums in its registers.
extends: [gemm.yaml, ../matrix/fma.yaml, ../matrix/copies.yaml]
