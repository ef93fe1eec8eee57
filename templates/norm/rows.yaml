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
derived:
  takes_mean: kinds == "both"
  takes_teams: rows == "long"
  fixed_shared_bytes: (block_size // 32 * 4 * real_bytes + (768 if takes_teams else 48) + 127) // 128 * 128
  shared_bytes: >-
    fixed_shared_bytes + (is_backward | int) * steps * block_size *
    [(ahead + 1 if ahead else 0) * most_planes * 16, vector * real_bytes] | max
rules:
  - require: block_size >= 128
    blame: block_size
    message: use a block_size of 128 or more
  - require: is_backward or (ahead == 0 and takes_mean)
    blame: steps
    message: ahead and kinds are for the backward pass; remove them
tests: |
  {% set rms = "" if takes_mean else "--rms" %}
  {% set unit = 1 if gathers else vector %}
  {% set columns = steps * vector %}
  {% for length in (unit, 4 * columns - unit, 64 * columns, 64 * columns + unit) %}
    {{ plain_line }} {{ rms }} --shape 5,{{ length }}
  {% endfor %}
  {{ plain_line }} --rms --shape 2,{{ block_size * columns }} --in-place
  {{ full_line }} {{ rms }} --shape {{ block_size // 32 * (2 * ahead + 3) + 1 }},{{ 31 * columns }} --workspace-limit {{ 31 * columns * 4 * real_bytes }}
  {% if takes_teams %}
    {{ full_line }} {{ rms }} --shape 5,{{ block_size * columns + unit }}
    {{ plain_line }} {{ rms }} --shape 3,{{ 17 * 64 - unit }} --split-k 17
  {% endif %}
