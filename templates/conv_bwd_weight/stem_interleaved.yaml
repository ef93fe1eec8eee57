summary: >
  First layers on AMD's matrix cores. A block holds rows of four images of x in shared memory,
  interleaved element by element, so that a lane reads four depths of any tap at once.
extends: halo_stems.yaml
targets: [amd_matrix]
derived:
  images: 4
  step_strips: 8
