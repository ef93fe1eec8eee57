summary: >
  First layers, whose few channels fill no vector. A block holds rows of x in shared memory as they
  lie in the tensor, and its waves gather the windows from there into matrix fragments.
extends: halo_stems.yaml
targets: [nvidia, amd_matrix]
derived:
  images: 1
  step_strips: 16
