summary: >
  Group norm, with each thread keeping to its channels. A slab of whole groups goes to a block, to a
  cluster, or to many blocks and two passes. What the sums leave in shared memory is not read again.
extends: tuned.yaml
parameters:
  ahead:
    about: steps that a thread copies ahead into shared memory; with 0 it loads into registers
    tag: a
    range: [0, 32]
    default: 0
  depth: {about: steps that are on their way into registers, tag: d, range: [1, 8], default: 1}
  shared_kb:
    about: the most shared memory of a block that copies ahead
    tag: s
    range: [16, 227]
    default: 227
derived:
  takes_mean: true
  takes_teams: true
  own_channels: vector if walk == "columns" else 1
  sum_planes: (own_channels + 1) // 2
  terms: 7 if is_backward else 4
  most_channels: "[block_size, 512] | min"
  fixed_shared_bytes: (2 + terms) * most_channels * real_bytes + 32
  least_planes: "[ahead * most_planes, sum_planes] | max"
  least_bytes: fixed_shared_bytes + 256 * 24 + 112 + least_planes * block_size * 16
  shared_bytes: shared_kb * 1024 if ahead else least_bytes
rules:
  - require: block_size >= 256
    blame: block_size
    message: a block needs four threads for each of 64 groups; use 256 or more
  - require: ahead == 0 or depth == 1
    blame: depth
    message: a thread either copies ahead or has a depth; remove one of the two
  - require: least_bytes <= shared_bytes
    blame: shared_kb
    message: its sums and its ring need more shared memory; raise shared_kb, or lower ahead
tests: |
  {% set turns = 2 * (ahead + depth) + 3 %}
  {% if walk != "runs" %}
    {% set layout = "--layout nwc" %}
    {% set width = 64 if gathers else 16 * vector %}
    {% set tile = block_size * vector // width %}
    {% for count in (tile - 1, tile, tile + 1) %}
      {{ plain_line }} {{ layout }} --shape 1,{{ width }},{{ count }} --groups 1 --split-k 1
    {% endfor %}
    {{ plain_line }} {{ layout }} --shape 1,{{ width }},{{ turns * tile - 1 }} --groups 1 --split-k 1 --in-place
    {{ full_line }} {{ layout }} --shape 2,{{ 120 + gathers * 3 }},50 --groups {{ 41 if gathers else 12 }} --split-k 3
    {{ full_line }} {{ layout }} --shape 1,{{ width }},{{ 17 * 3 }} --groups 1 --split-k 17
    {{ plain_line }} {{ layout }} --shape 1,{{ 600 + gathers }},5 --groups 1
  {% endif %}
  {% if walk != "columns" %}
    {% for count in (block_size - 1, block_size, block_size + 1) %}
      {{ plain_line }} --shape 1,1,{{ count * vector + gathers }} --split-k 1
    {% endfor %}
    {{ plain_line }} --shape 1,2,{{ (turns * block_size // 2 - 1) * vector }} --split-k 1 --in-place
    {{ full_line }} --shape 2,10,{{ 31 * vector + gathers }} --groups 2 --split-k 3
    {{ full_line }} --shape 1,2,{{ 17 * 64 }} --groups 1 --split-k 17
    {{ plain_line }} --shape 2,70,{{ 2 * vector }} --groups 35
  {% endif %}
