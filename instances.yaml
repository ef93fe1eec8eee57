# Kiln's catalog of tunings. Each entry names a template and gives values for its parameters; a list
# of values is a cross product. docs/catalog.md explains the keys, and templates/OPERATION/*.yaml
# each template's parameters. Check an edit with: python3 -m codegen --check
version: 1

batchnorm_bwd:
  - kernel: general # any strides, any alignment
    types: [f16, bf16, f32, f64, f16_f32, bf16_f32]
    stats: [saved, recompute]
    block_size: 256

  - kernel: per_block # many small channels
    types: [f16, f32]
    walk: [rows, runs]
    stats: [saved, recompute]
    block_size: 256

  - kernel: multi_pass # few large channels
    types: [f16, f32, f64, f16_f32]
    walk: [rows, runs]
    stats: [saved, recompute]
    block_size: 256

  - kernel: on_chip
    types: [f16, f32, f64]
    walk: [rows, runs]
    stats: [saved, recompute]
    block_size: 256
    shared_kb: 64

conv_bwd_weight:
  - kernel: general # any strides, any alignment
    types: [f16, bf16, f32]
    block_size: 256
