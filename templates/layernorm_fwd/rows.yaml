summary: >
  Layer norm with each row in registers: a few lanes take a short one, a block a longer one, and a
  cluster or two passes the longest. One round of sums is nearly always enough.
extends: ../norm/rows.yaml
