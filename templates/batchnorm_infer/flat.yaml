summary: >
  Packed channels-first tensors as one array, in the order of memory. Each thread works out the terms
  of its own vectors, so there is no shared memory and no barrier.
parameters:
  block_size: {about: threads in a block, tag: b, range: [64, 1024], step: 64}
  depth: {about: vectors for each thread, tag: d, range: [1, 8], default: 2}
  activation:
    about: the functions that it can apply
    functions: function.is_activation
    default: none or relu
derived:
  is_strided: false
  walk: "'flat'"
  vector: 16 // result.bytes
tests: |
  {% set line = line if none in activation.members else line ~ " --activation " ~ activation.functions[0].name %}
  {% set last = "--activation " ~ activation.functions[-1].name if none in activation.members and activation else "" %}
  {% for count in (block_size * depth - 1, block_size * depth, block_size * depth + 1) %}
    {{ line }} --shape 1,{{ count }},{{ vector }}
  {% endfor %}
  {{ line }} --shape {{ vector }},37,7,7 {{ last }} {{ "--in-place" if result == types.x }}
  {{ line }} --shape 3,{{ vector }},{{ vector + 1 }} --strides scale=2
