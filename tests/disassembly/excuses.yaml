# The kernels that may miss a count of checks.py, as far as `bound`, and why. Each of `kernels` is a
# glob on "INSTANCE KERNEL CHIP". There are none; docs/platforms.md says so. One would read:
#
# waves:
#   - {reason: It holds a whole row in registers., bound: 1, kernels: [layernorm_fwd_* * gfx942]}
{}
