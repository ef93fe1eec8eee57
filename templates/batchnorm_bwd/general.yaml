summary: >
  Any strides and any element-aligned pointers, one element at a time: in several kernels if the
  channels are few and there is workspace, and otherwise with one block for each channel.
parameters:
  stats:
    about: whether mean and inv_std are inputs or come from x
    choices: [saved, recompute]
    default: saved
  block_size: {about: threads in a block, tag: b, range: [64, 1024], step: 64}
derived:
  walk: "'strided'"
  vector: 1
  depth: 2
  blocks_per_unit: "[512 // block_size, 1] | max"
  max_slab_channels: 1
  scratch_bytes: 512
  shared_bytes: scratch_bytes + 64
tests: |
  {% set line = "batchnorm-bwd --dtype %s --type dy=%s --stats %s" % (types.x, types.dy, stats) %}
  {% for count in (block_size - 1, block_size, block_size + 1) %}
    {{ line }} --shape {{ count }},2 --offset 1
  {% endfor %}
  {{ line }} --shape {{ block_size }},2,3,5 --strides dy=30,1,10,-2 --split-k 3 --in-place
  {{ line }} --shape 3,2,3,2,5 --layout ndhwc --reduce-dims 0,3
