summary: >
  Layer norm's backward pass in one read of x and dy. A thread keeps to its columns while rows go by,
  so the scale and the sums for dscale and dbias stay in its registers.
extends: ../norm/rows.yaml
