summary: >
  Any strides and any element-aligned pointers, one element at a time: in several kernels if the
  channels are few and there is workspace, and otherwise with one block for each channel.
parameters:
  block_size: {about: threads in a block, tag: b, range: [64, 1024], step: 64}
  activation:
    about: the functions that it can apply
    functions: function.is_activation
    default: none or all
derived:
  is_rows: false
  is_ragged: false
  is_strided: true
  takes_residual: true
  planes: 1
  takes_uneven: false
  walk: "'strided'"
  vector: 1
  depth: 2
  blocks_per_unit: "[512 // block_size, 1] | max"
  max_slab_channels: 1
  scratch_bytes: "[block_size // 32 * sums * 8, 512] | max"
  shared_bytes: scratch_bytes + 128
tests: |
  {% set in_place = "--in-place" if result == types[replaced] else "" %}
  {% set line = line if none in activation.members else line ~ " --activation " ~ activation.functions[0].name %}
  {% set last = "--activation " ~ activation.functions[-1].name if none in activation.members and activation else "" %}
  {% for count in (block_size - 1, block_size, block_size + 1) %}
    {{ line }} --shape {{ count }},2 --offset 1
  {% endfor %}
  {{ line }} --shape {{ block_size }},2,3,5 --strides {{ replaced }}=30,1,10,-2 --split-k 3 {{ in_place }}
  {{ line }} --shape 3,2,3,2,5 --layout ndhwc --reduce-dims 0,3 --residual {{ last }}
  {% if has_halves %}
    {{ line }} --shape 3,2,3,5 --layout nhwc --reduce-dims 0,3 --across-devices
  {% endif %}
