# The kernels that may miss a count of checks.py, as far as `bound`, and why. Each of `kernels` is a
# glob on "INSTANCE KERNEL CHIP". docs/platforms.md lists these too.

most_loads:
  - reason: >
      Its problems have no aligned 16 bytes to a row or a pixel: widths such as 55, or 22 or 30
      channels.
    bound: 0
    kernels: [pool_fwd_slide_*_channels_v1_*, pool_bwd_tile_*_v1_channels *]
  - reason: It pads pixels of 1 or 3 channels, or writes one zero into each pixel's padding.
    bound: 0
    kernels: [elementwise_general_*]
