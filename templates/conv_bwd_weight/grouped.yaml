summary: >
  Small groups and depthwise on the matrix cores. A block holds a tile of x with its halo in shared
  memory. A wave multiplies a few groups' channels by their filters at every tap, and keeps the
  blocks on the diagonal.
extends: halo_groups.yaml
types: [f16, bf16]
targets: [nvidia, amd_matrix]
parameters:
  filters: {about: in a job, tag: k, choices: [8, 16, 32]}
derived:
  form: "'KILN_HALO_GROUPED'"
  step_strips: 16
  tile_rows: 16
  column_channels: 8
  job_columns: 2 * tiles
  piece_filters: "[filters, 16] | min"
  pieces: filters // piece_filters
