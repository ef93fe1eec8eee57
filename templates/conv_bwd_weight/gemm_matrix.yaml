summary: >
  An implicit GEMM on the chip's matrix cores. A block takes one tile of dw and one part of the
  positions; it gathers the tile's rows of x as it copies them, with zeros for the padding.
extends: [gemm.yaml, ../matrix/slices.yaml, ../matrix/copies.yaml]
