summary: >
  Packed channels-first tensors as one array, in the order of memory. A block works out the terms
  of the runs that it touches while its loads are in flight.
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
  {% for count in (block_size - 1, block_size, block_size + 1) %}
    {{ line }} --shape 1,{{ count }},{{ vector * depth }}
  {% endfor %}
  {{ line }} --shape {{ vector }},37,7,{{ 7 if depth < 7 else 11 }} {{ last }} {{ "--in-place" if result == types.x }}
  {{ line }} --shape {{ block_size // 4 }},{{ vector }},{{ vector * depth + 1 }} --strides scale=2
