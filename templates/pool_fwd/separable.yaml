summary: >
  A block pools a box of x in shared memory along its rows, and then down its columns. At stride 1
  neighbouring windows share their taps, so a large window costs little more than a small one.
extends: ../pool/box.yaml
types: [f16, bf16, f32]
parameters:
  mode: {about: what a window is reduced to, choices: [max, avg, min, absmax, sum, norm1, norm2]}
  block_size: {about: threads in a block, tag: b, choices: [128, 256, 512], default: 256}
  shared_kb: {about: shared memory that a box may fill, tag: s, range: [8, 64], default: 54}
  run: {about: results that a thread works out together, tag: r, range: [4, 12], step: 2, default: 10}
derived:
  spans_slices: "false"
  is_backward: "false"
  selects: mode in ("max", "min", "absmax")
tests: |
  {% set line = "pool-fwd --dtype %s --mode %s" % (types.x, mode) %}
  {% set wide = "--type y=f32" if types.x.bytes == 2 else "" %}
  {% set variants = ["--indices plane", "", "--indices window --type indices=u8 --nan ignore",
                     "--indices plane --type indices=i64 " ~ wide] if selects else
                    ["", wide, "--exclude-pad" if mode == "avg" else ""] %}
  {% for problem in problems %}
    {{ line }} {{ problem }} {{ loop.cycle(*variants) }}
  {% endfor %}
  {{ line }} {{ dilated_problem }} {{ variants[0 if selects else 2] }}
