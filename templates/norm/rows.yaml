summary: >
  A norm whose groups are dense rows, in one read. A few lanes take a short row, a block a longer one,
  and a cluster or two passes the longest.
extends: tuned.yaml
parameters:
  steps: {about: vectors of a row that one thread takes, tag: n, range: [1, 8]}
  walk:
    about: columns for rows of whole, aligned vectors, and gather for any others
    choices: [columns, gather]
    default: columns
  ahead:
    about: rows that a backward pass copies ahead into shared memory; with 0 it loads into registers
    tag: a
    range: [0, 8]
    default: 0
  rows: {about: long ones are shared by several blocks, choices: [short, long], default: short}
  kinds: {about: rms leaves out the mean and dbias, choices: [both, rms], default: both}
  channels: {about: their place in the layout, choices: [first, last], default: first}
derived:
  takes_channels_last: channels == "last"
  has_groups: operation.startswith("group")
  takes_mean: kinds == "both"
  takes_teams: rows == "long"
  fixed_shared_bytes: (block_size // 32 * 4 * real_bytes + (784 if takes_teams else 64) + 127) // 128 * 128
  shared_bytes: >-
    fixed_shared_bytes + block_size * (4 if not is_backward else
    steps * [(ahead + 1 if ahead else 0) * most_planes * 16, vector * real_bytes] | max)
rules:
  - require: block_size >= 128
    blame: block_size
    message: use a block_size of 128 or more
  - require: is_backward or (ahead == 0 and takes_mean)
    blame: steps
    message: ahead and kinds are for the backward pass; remove them
  - require: not takes_channels_last or (has_groups and not (is_backward or takes_teams or gathers))
    blame: channels
    message: channels-last rows are for the forward pass of group norm, over short rows of vectors
tests: |
  {% set rms = "" if takes_mean else "--rms" %}
  {% set unit = 1 if gathers else vector %}
  {% set columns = steps * vector %}
  {% if takes_channels_last %}
    {% for vectors, positions in ((1, 1), (3, 7), (5, 13 * steps - 1), (2, block_size * steps // 2)) %}
      {{ plain_line }} --layout nwc --shape 2,{{ 3 * vectors * vector }},{{ positions }} --groups 3
    {% endfor %}
    {{ full_line }} --layout nwc --shape 3,{{ 4 * vector }},9 --groups 2 --rms --in-place
  {% elif has_groups %}
    {% for channels, positions in ((1, unit), (unit, 7), (8 * columns, 8), (unit, 64 * steps + 1)) %}
      {{ plain_line }} --shape 2,{{ 3 * channels }},{{ positions }} --groups 3
    {% endfor %}
    {{ plain_line }} --shape 1,{{ block_size * columns // 4 }},4 --rms --in-place
    {{ full_line }} --shape {{ 2 * ahead + 5 }},{{ 5 * vector }},3 --groups 5 --workspace-limit {{ 20 * vector * real_bytes }}
    {% if takes_teams %}
      {{ full_line }} --shape 3,{{ 2 * (block_size * steps // 7 + 1) * vector }},7 --groups 2
      {{ plain_line }} --shape 2,17,{{ vector }} --split-k 17
    {% endif %}
  {% else %}
    {% for length in (unit, 4 * columns - unit, 64 * columns, 64 * columns + unit) %}
      {{ plain_line }} {{ rms }} --shape 5,{{ length }}
    {% endfor %}
    {{ plain_line }} --rms --shape 2,{{ block_size * columns }} --in-place
    {{ full_line }} {{ rms }} --shape {{ block_size // 32 * (2 * ahead + 3) + 1 }},{{ 31 * columns }} --workspace-limit {{ 31 * columns * 4 * real_bytes }}
    {% if takes_teams %}
      {{ full_line }} {{ rms }} --shape 5,{{ block_size * columns + unit }}
      {{ plain_line }} {{ rms }} --shape 3,{{ 17 * 64 - unit }} --split-k 17
    {% endif %}
  {% endif %}
