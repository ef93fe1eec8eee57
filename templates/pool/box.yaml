# What the templates that give a block a box have in common.
parameters:
  threads_per_unit: {about: to leave registers for, tag: t, range: [256, 2048], default: 1024}
derived:
  shared_bytes: shared_kb * 1024
  blocks: "[threads_per_unit // block_size, 1] | max"
  # Whole planes and parts of planes; each way of pooling a line; gaps; one and three axes.
  problems: >-
    ["--shape 2,5,19,19 --window 13,13 --pad 6,6",
     "--shape 1,2,61,203 --window 11,4",
     "--shape 3,301,7,7 --window 3,3 --pad 1,1 --offset 1",
     "--shape 1,80,19,23 --window 9,3 --pad 4,0 --layout nhwc",
     "--shape 2,19,17,21 --window 3,4 --stride 2,3 --pad 1,2 --ceil --layout nhwc",
     "--shape 1,3,40,90 --window 2,3 --stride 30,4",
     "--shape 2,3,2,9,11 --window 1,5,2 --pad 0,2,1",
     "--shape 2,7,301 --window 31 --pad 15",
     "--shape 3,6,77 --window 7 --layout nwc"]
  dilated_problem: "'--shape 2,3,23,29 --window 3,4 --stride 1,2 --dilation 2,3 --pad 2,3'"
