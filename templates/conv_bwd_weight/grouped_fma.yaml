summary: >
  Small groups and depthwise without matrix cores. A block holds a tile of x with its halo in shared
  memory, and a thread slides a few rows of the window along it for a few filters.
extends: halo_groups.yaml
parameters:
  filters: {about: in a job, tag: k, range: [1, 8], default: 1}
derived:
  form: "'KILN_HALO_FMA'"
  step_strips: 1
  tile_rows: 1
  column_channels: 1
  job_columns: tiles
  piece_filters: 1
  pieces: filters
