# What the Hopper templates have in common.
types: [f16, bf16]
targets: sm_90
