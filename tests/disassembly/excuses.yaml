# The kernels that may miss a count of checks.py, as far as `bound`, and why. Each of `kernels` is a
# glob on "INSTANCE KERNEL CHIP". docs/platforms.md lists these too.

valu:
  - reason: >
      It has no LDS in its loop, and finishes a row in every step, so that its count takes in the
      addresses of x and the rounding of y.
    bound: 4.5
    kernels: [conv_fwd_grouped_*, conv_bwd_data_grouped_*]

most_loads:
  - reason: It serves shapes or strides that have no 16-byte vectors.
    bound: 0
    kernels:
      - "*_general_*"
      - batchnorm_*_v2_*
      - pool_*_v1_*
      - pool_*_rows_v2_*
      - pool_bwd_tile_*_rows_*
  - reason: A thread has few channels, which leaves it registers for their weights.
    bound: 0
    kernels: [conv_*_any_window_*, conv_*_depthwise_*]
  - reason: It adds up partial sums, which are few.
    bound: 0
    kernels: ["* merge_sums *", "merge merge *"]
  - &mixed_types
    reason: It learns its types at run time, and waits where their branches meet.
    bound: 3
    kernels: [groupnorm_fwd_slabs_*_any_*, layernorm_bwd_rows_*_any_*]
  - reason: The same, after each load.
    bound: 1
    kernels: ["elementwise_stream_any_copy_* dense gfx1201"]
  - reason: The compiler puts the last of its four loads after a wait.
    bound: 3
    kernels: ["conv_bwd_weight_planes_* gfx1*"]

fewest_loads:
  - reason: That loop reads partial sums or weights, not a tensor.
    bound: 1
    kernels: ["* merge_sums *", "merge merge *", conv_*_depthwise_*, batchnorm_*_v2_*]
  - *mixed_types
  - reason: That loop takes what the batches of four leave over.
    bound: 1
    kernels: [conv_*_planes_*, "elementwise_stream_* dense *", "groupnorm_fwd_slabs_*_d4 *"]
  - reason: That loop takes one further row of a window, which has three taps.
    bound: 2
    kernels: [pool_fwd_slide_*]
