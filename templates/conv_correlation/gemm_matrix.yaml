summary: >
  An implicit GEMM on the chip's matrix cores. A block takes one tile of pixels and filters; it
  gathers the pixels' windows as it copies them, with zeros for the padding.
extends: [gemm.yaml, ../matrix/slices.yaml, ../matrix/copies.yaml]
