summary: >
  One block for each slab of channels sweeps it twice, the second time from the cache. It needs no
  workspace and no block waits for another, which suits many small channels.
extends: sweeps.yaml
