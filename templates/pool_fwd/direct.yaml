summary: >
  Each thread takes one small window of a vector of channels, and has all its loads in flight at
  once. With few arguments and no loop, it suits problems that are over in microseconds.
extends: common.yaml
parameters:
  vector: {about: channels that a thread takes together, tag: v, choices: [1, 2, 4, 8]}
  window: {about: the most taps on any axis, tag: w, range: [2, 3], default: 2}
  threads_per_unit: {about: to leave registers for, tag: t, range: [256, 2048], default: 1024}
  full_threads_per_unit: {about: the same with indices, tag: f, range: [256, 2048], default: 1024}
derived:
  has_full: selects or types.x.bytes == 2
  position_bits: 32
  outputs: vector
  unit_width: 2 if selects and types.x.bytes == 2 else 1
  units: (vector + unit_width - 1) // unit_width
  shared_bytes: 0
tests: |
  {% set start = line ~ " --layout channels-last" %}
  {% for count in (block_size - 1, block_size, block_size + 1) %}
    {% set shape = "--shape 1,%d,%d" % (vector, count + window - 1) %}
    {{ start }} {{ shape }} --window {{ window }} {{ variants[loop.index0] }}
  {% endfor %}
  {% set cube = "--window %s --stride 2,2,2 --pad 1,1,0 --ceil" % ([window] * 3) | join(",") %}
  {% for flags in (variants + [wide_outputs]) | unique %}
    {{ start }} --shape 2,{{ 3 * vector }},4,5,7 {{ cube }} {{ flags }}
  {% endfor %}
