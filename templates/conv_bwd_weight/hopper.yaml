# What the two Hopper templates have in common.
types: [f16, bf16]
targets: sm_90
