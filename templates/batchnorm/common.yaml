# What all templates but the general ones have in common. A direction.yaml comes before it.
parameters:
  walk:
    about: >-
      rows for channels-last and short channels-first runs; runs for long ones; ragged for long ones
      that are not whole vectors
    choices: [rows, runs, ragged]
  block_size: {about: threads in a block, tag: b, range: [64, 1024], step: 64}
  vector_bytes:
    about: of x in one access, or one element if that is more
    tag: v
    choices: [2, 4, 8, 16]
    default: 16
  slab_bytes:
    about: the least width of a slab of x in the rows walk
    tag: w
    range: [32, 4096]
    step: 32
    default: 128
  activation:
    about: the functions that it can apply
    functions: function.is_activation
    default: none or relu
  residual:
    about: whether it has room for a residual, which a problem need not have
    choices: [no_residual, residual]
    default: no_residual
derived:
  is_rows: walk == "rows"
  is_ragged: walk == "ragged"
  is_strided: false
  takes_residual: residual == "residual"
  vector: "[vector_bytes // types.x.bytes, 1] | max"
  takes_uneven: walk != "runs" and 1 < vector and types.x.bytes < 8
  planes: 1 # of a tile's sums in scratch
  real_bytes: "[types.x.bytes, 4] | max"
  # Slabs are evened out to less than twice the least width. A thread speaks for each channel, and a
  # row of the team's sums is at most one 16-byte vector for each thread.
  most_slab_bytes: 2 * slab_bytes
  max_slab_channels: >-
    [most_slab_bytes // types.x.bytes, block_size * 4 // real_bytes] | min if walk == "rows" else 1
  scratch_bytes: >-
    block_size * ([planes * vector * real_bytes, 16] | max) if walk == "rows"
    else [block_size // 32 * sums * real_bytes, 512] | max
  slab_memory_bytes: scratch_bytes + ((sums + terms) * max_slab_channels * real_bytes + 15) // 16 * 16
rules:
  - require: walk == "rows" or slab_bytes == 128
    blame: slab_bytes
    message: slab_bytes is only for the rows walk; remove it, or give rows its own entry
  - require: walk != "rows" or slab_bytes <= max_slab_channels * types.x.bytes or slab_bytes >= 512
    blame: slab_bytes
    message: >-
      a slab of {{ slab_bytes }} bytes has more {{ types.x }} channels than a block of
      {{ block_size }} can speak for; use a larger block or a narrower slab
tests: |
  {% set in_place = "--in-place" if result == types[replaced] else "" %}
  {% set split = "--split-k 1,3" if instance.entry.template.name == "per_block" else "--split-k 3" %}
  {% set line = line if none in activation.members else line ~ " --activation " ~ activation.functions[0].name %}
  {% set last = "--activation " ~ activation.functions[-1].name if none in activation.members and activation else "" %}
  {% set fused = last ~ (" --residual" if takes_residual else "") %}
  {% if walk == "rows" %}
    {% set inner = 1 if slab_bytes < 512 else 7 %}
    {% set width = (slab_bytes // types.x.bytes + inner * vector - 1) // (inner * vector) * vector %}
    {% set rows = block_size * vector // (width * inner) %}
    {% for count in (rows - 1, rows, rows + 1) if count > 0 %}
      {{ line }} --shape {{ count }},{{ width }},{{ inner }}
    {% endfor %}
    {{ line }} --shape {{ rows * (3 * depth + 4) - 1 }},{{ width }},{{ inner }} {{ split }} {{ in_place }}
    {{ line }} --shape {{ rows * 3 }},{{ 5 * width + vector }},{{ inner }} {{ split }} {{ fused }}
    {{ line }} --shape {{ 5 * vector }},3,7
    {% if takes_uneven %}
      {{ line }} --shape {{ block_size * vector // 19 * 4 + 1 }},19 {{ split }} {{ in_place }}
      {{ line }} --shape {{ rows * 6 + 1 }},{{ 2 * max_slab_channels + 3 }} {{ split }} {{ fused }}
    {% endif %}
  {% elif walk == "ragged" %}
    {% for count in (block_size - 2, block_size - 1, block_size) %}
      {{ line }} --shape 1,{{ vector }},{{ count * vector + 1 }}
    {% endfor %}
    {{ line }} --shape {{ (2 * depth + 1) * vector }},2,{{ block_size * 2 - 1 }} {{ split }} {{ in_place }}
    {{ line }} --shape 3,{{ vector }},{{ block_size * vector - 3 }} {{ split }} {{ fused }}
    {% if takes_uneven %}
      {{ line }} --shape 3,3,{{ block_size * vector - 3 }} {{ split }} {{ in_place }}
    {% endif %}
  {% else %}
    {% for count in (block_size - 1, block_size, block_size + 1) %}
      {{ line }} --shape 1,2,{{ count * vector }}
    {% endfor %}
    {{ line }} --shape {{ 3 * depth + 4 }},2,{{ (block_size - 1) * vector }} {{ split }} {{ in_place }}
    {{ line }} --shape 5,11,{{ (block_size - 3) * vector }} {{ split }} {{ fused }}
  {% endif %}
  {% if instance.entry.template.name != "on_chip" and has_halves %}
    {{ line }} --shape 2,{{ 3 * vector }},{{ {"rows": 1, "runs": 40, "ragged": 41}[walk] }} --across-devices
  {% endif %}
