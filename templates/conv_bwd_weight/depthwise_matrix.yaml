summary: >
  Channels-last depthwise layers on the matrix cores. A block parts the channels of each
  row, and multiplies runs of x by runs of dy. A tap's sum is a diagonal of that product.
extends: ../conv_lines/common.yaml
derived:
  shared_bytes: 2 * stages * stage_bytes + 4 * planes_bytes
rules:
  - require: columns <= 8
    blame: columns
    message: a product has 8 whole diagonals; wider windows are cut into panes
