summary: >
  Any types, windows, strides, sizes and element-aligned pointers. A thread gathers one element of
  dx at a time, in double and with 64-bit offsets.
types: any
parameters:
  block_size: {about: threads in a block, tag: b, choices: [64, 128, 256, 512], default: 256}
derived:
  position_bits: 64
  blocks: 512 // block_size
tests: |
  {% for count in (block_size - 1, block_size, block_size + 1) %}
    {% set dtype = ["f16", "bf16 --type dy=f32", "f64"][loop.index0] %}
    pool-bwd --dtype {{ dtype }} --shape 1,1,{{ count }} --window 2 --offset 1
  {% endfor %}
  {% set strided = "--shape 2,3,9,7 --strides dx=1,2,-42,6 --window 5,3 --dilation 1,2 --pad 2,1" %}
  pool-bwd {{ strided }} --indices window --type indices=u8
  pool-bwd {{ strided }} --mode avg --exclude-pad
  pool-bwd --dtype bf16 --shape 1,2,4,5,6 --window 2,3,3 --stride 2,2,2 --ceil --type indices=i64
