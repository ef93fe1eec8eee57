# Kiln's catalog of tunings. Each entry names a template and gives values for its parameters; a list
# of values is a cross product. docs/catalog.md explains the keys, and templates/OPERATION/*.yaml
# each template's parameters. Check an edit with: python3 -m codegen --check
version: 1

batchnorm_bwd:
  - kernel: general # any strides, any alignment
    types: [f16, bf16, f32, f64, f16_f32, bf16_f32]
    stats: [saved, recompute]
    block_size: 256

  # On an H100, one block on each SM with all its shared memory wins nearly everywhere.
  - kernel: on_chip # channels-last
    targets: sm_90
    types: [f16, bf16, f32, f64]
    walk: rows
    stats: [saved, recompute]
    block_size: 256
    shared_kb: 227
  - kernel: on_chip # channels-last with many channels, or with slabs too tall to hold anyway
    targets: sm_90
    types: [f16, bf16, f32]
    walk: rows
    block_size: 256
    slab_bytes: 256
    shared_kb: 227
  - kernel: on_chip # narrow slabs; in channels-first 7x7 and 14x14, a few channels together
    targets: sm_90
    types: [f16, bf16, f32]
    walk: rows
    block_size: 512
    slab_bytes: 64
    shared_kb: 227
  - kernel: on_chip # channels-first
    targets: sm_90
    types: [f16, bf16, f32, f64]
    walk: runs
    stats: [saved, recompute]
    block_size: 512
    shared_kb: 227
  - kernel: on_chip # channels-first with smaller channels: two blocks overlap each other's pauses
    targets: sm_90
    types: [f16, bf16, f32]
    walk: runs
    block_size: 256
    shared_kb: 113
  - kernel: on_chip # channels-first with odd images, such as 35x35
    targets: sm_90
    types: [f16, bf16, f32]
    walk: ragged
    block_size: 512
    shared_kb: 227
  - kernel: on_chip # 16-bit x with f32 dy, whose accesses are then 16 bytes
    targets: sm_90
    types: [f16_f32, bf16_f32]
    walk: [rows, runs]
    stats: [saved, recompute]
    block_size: 512
    vector_bytes: 8
    shared_kb: 227
  - kernel: on_chip # chips with less shared memory; AMD's lack the asynchronous copies for it
    targets: [sm_80, sm_100, nvidia_small]
    types: [f16, bf16, f32]
    walk: [rows, runs]
    stats: [saved, recompute]
    block_size: 256
    shared_kb: 64

  - kernel: multi_pass # across devices, and few large channels
    types: [f16, bf16, f32, f64]
    walk: [rows, runs]
    stats: [saved, recompute]
    block_size: 256
  - kernel: multi_pass # the same with f32 dy
    types: [f16_f32, bf16_f32]
    walk: [rows, runs]
    stats: [saved, recompute]
    block_size: 256
    vector_bytes: 8
  - kernel: per_block # many small channels, or no workspace
    types: [f16, bf16, f32]
    walk: [rows, runs, ragged]
    block_size: 256
  - kernel: multi_pass # few large odd images
    types: [f16, bf16, f32]
    walk: ragged
    block_size: 256

  - kernel: multi_pass # odd rows, which on_chip takes elsewhere
    targets: amd
    types: [f16, bf16]
    walk: rows
    stats: [saved, recompute]
    block_size: 256
    ends: uneven

  # Unaligned buffers and odd rows, one element at a time.
  - kernel: multi_pass
    types: [f16, bf16, f32]
    walk: [rows, runs]
    block_size: 256
    vector_bytes: 2
    depth: 8
    threads_per_unit: 1024
  - kernel: per_block
    types: [f16, bf16, f32]
    walk: [rows, runs]
    block_size: 512
    vector_bytes: 2
    depth: 8
    threads_per_unit: 1024

  # Small problems: channels-first, then one element at a time in any layout, then channels-last.
  - {kernel: in_registers, types: [f16, bf16, f32], walk: runs, vector_bytes: 16, depth: 4, block_size: 768}
  - {kernel: in_registers, types: [f16, bf16], walk: runs, vector_bytes: 8, depth: 8, block_size: 768}
  - {kernel: in_registers, types: [f16, bf16, f32], walk: runs, vector_bytes: 2, depth: 16, block_size: 768}
  - {kernel: in_registers, types: [f16, bf16], walk: rows, vector_bytes: 4, depth: 16, block_size: 768}

  # The entries above hold ReLU alone, and general holds everything.
  - kernel: on_chip # two blocks overlap each other's arithmetic
    targets: sm_90
    types: [f16, bf16]
    walk: rows
    block_size: 256
    activation: [silu, hardswish]
    shared_kb: 113
  - kernel: on_chip
    targets: sm_90
    types: [f16, bf16]
    walk: rows
    stats: recompute
    block_size: 384
    activation: silu or hardswish
    shared_kb: 227
  - kernel: on_chip # any activation, and a residual
    targets: sm_90
    types: [f16, bf16]
    walk: rows
    block_size: 384
    activation: none or all
    residual: residual
    shared_kb: 227
  - kernel: multi_pass
    types: [f16, bf16, f32]
    walk: [rows, runs]
    block_size: 256
    activation: none or all
    residual: residual
    depth: 2

batchnorm_fwd:
  - kernel: general # any strides, any alignment
    types: [f16, bf16, f32, f64, f16_f32, bf16_f32]
    block_size: 256
  - kernel: on_chip # channels-last, and channels-first 7x7 and 14x14
    targets: sm_90
    types: [f16, bf16, f32, f64]
    walk: rows
    block_size: 256
    shared_kb: 227
  - kernel: on_chip # channels-first; ragged is for odd images, such as 35x35
    targets: sm_90
    types: [f16, bf16, f32, f64]
    walk: [runs, ragged]
    block_size: 512
    shared_kb: 227
  - kernel: on_chip # channels-first with smaller channels: two blocks overlap each other's pauses
    targets: sm_90
    types: [f16, bf16, f32]
    walk: runs
    block_size: 256
    shared_kb: 113
  - kernel: on_chip # 16-bit x with f32 y, whose accesses are then 16 bytes
    targets: sm_90
    types: [f16_f32, bf16_f32]
    walk: [rows, runs]
    block_size: 512
    vector_bytes: 8
    shared_kb: 227
  - kernel: on_chip # chips with less shared memory; AMD's lack the asynchronous copies for it
    targets: [sm_80, sm_100, nvidia_small]
    types: [f16, bf16, f32]
    walk: [rows, runs]
    block_size: 256
    shared_kb: 64
  - kernel: multi_pass # across devices
    types: [f16, bf16, f32, f64]
    walk: [rows, runs, ragged]
    block_size: 256
    depth: 8
  - kernel: multi_pass # the same with f32 y
    types: [f16_f32, bf16_f32]
    walk: [rows, runs]
    block_size: 256
    vector_bytes: 8
    depth: 8
  - kernel: multi_pass # unaligned buffers and odd rows, one element at a time
    types: [f16, bf16, f32]
    walk: [rows, runs]
    block_size: 256
    vector_bytes: 2
    depth: 8
    threads_per_unit: 1024
  - kernel: multi_pass # odd rows and ends, which on_chip takes elsewhere
    targets: amd
    types: [f16, bf16]
    walk: [rows, ragged]
    block_size: 256
    depth: 8
    ends: uneven
  - kernel: per_block # many small channels, or no workspace
    types: [f16, bf16, f32]
    walk: [rows, runs]
    block_size: 256
    depth: 8

  # Small problems: channels-first, then one element at a time in any layout, then channels-last.
  - {kernel: in_registers, types: [f16, bf16, f32], walk: runs, vector_bytes: 16, depth: 8, block_size: 768}
  - {kernel: in_registers, types: [f16, bf16], walk: runs, vector_bytes: 8, depth: 8}
  - {kernel: in_registers, types: [f16, bf16, f32], walk: runs, vector_bytes: 2, depth: 16}
  - {kernel: in_registers, types: [f16, bf16], walk: rows, vector_bytes: 4, depth: 16, block_size: 768}
  - {kernel: in_registers, types: [f16, bf16], walk: rows, vector_bytes: 8, depth: 16, block_size: 512}

  # The entries above hold ReLU alone, and general holds everything.
  - kernel: on_chip # more threads, for the arithmetic
    targets: sm_90
    types: [f16, bf16]
    walk: rows
    block_size: 512
    activation: silu or hardswish
    shared_kb: 227
  - kernel: on_chip # any activation, and a residual
    targets: sm_90
    types: [f16, bf16]
    walk: rows
    block_size: 512
    activation: none or all
    residual: residual
    shared_kb: 227
  - kernel: multi_pass
    types: [f16, bf16, f32]
    walk: [rows, runs]
    block_size: 256
    activation: none or all
    residual: residual
    depth: 2

batchnorm_infer:
  - kernel: general # any strides, any alignment
    types: [f16, bf16, f32, f64, f16_f32, bf16_f32]
    block_size: 256
  - kernel: flat # packed channels-first
    types: [f16, bf16, f32]
    block_size: 256
    depth: 1
  - kernel: flat # the same, for large 16-bit tensors
    types: [f16, bf16]
    block_size: 256
    depth: 4
  - kernel: flat # and for large ones in f32
    types: f32
    block_size: 256
    depth: 2
  - kernel: stream # channels-last, and channels-first with very short runs
    types: [f16, bf16, f32, f64]
    walk: rows
    block_size: 256
    slab_bytes: 256
    threads_per_unit: 768
  - kernel: stream # channels-first slices, and over 2^30 elements
    types: [f16, bf16, f32]
    walk: [runs, ragged]
    block_size: 256
    threads_per_unit: 768
  - kernel: stream # 16-bit x with f32 y
    types: [f16_f32, bf16_f32]
    walk: [rows, runs]
    block_size: 256
    vector_bytes: 8
    depth: 8
    threads_per_unit: 768
  - kernel: stream # unaligned buffers and odd rows, one element at a time
    types: [f16, bf16, f32]
    walk: [rows, runs]
    block_size: 256
    vector_bytes: 2
    depth: 8
    threads_per_unit: 1024
  # The entries above hold ReLU alone, and general holds everything.
  - kernel: stream # what follows a convolution that has taken the statistics
    targets: sm_90
    types: [f16, bf16]
    walk: rows
    block_size: 256
    slab_bytes: 256
    activation: silu or hardswish
    threads_per_unit: 768
  - kernel: stream # every activation, and a residual
    targets: sm_90
    types: [f16, bf16]
    walk: rows
    block_size: 256
    slab_bytes: 256
    activation: none or all
    residual: residual
  - {kernel: stream, types: [f16, bf16], walk: rows, block_size: 256, activation: none or all,
     residual: residual, depth: 2, targets: all_but_sm_90}
  - {kernel: stream, types: f32, walk: rows, block_size: 256, activation: none or all,
     residual: residual, depth: 2}
  - {kernel: stream, types: [f16, bf16, f32], walk: runs, block_size: 256, activation: none or all,
     residual: residual, depth: 2}

conv_bwd_data:
  - {kernel: general, types: [f16, bf16, f32], block_size: 256} # any strides, any alignment
  # Sources of 1 to 4 channels.
  - {kernel: hopper_stem, types: [f16, bf16], tile_filters: 64, warpgroups: 4, shared_kb: 227}
  - {kernel: hopper_stem, types: [f16, bf16], tile_filters: 32, warpgroups: 5, shared_kb: 131}

  # Hopper's wgmma, for any window. With two turns, a tile is written while the next is multiplied.
  - {kernel: hopper_im2col, types: [f16, bf16], tile_filters: 64, tile_pixels: [192, 256], turns: 2}
  - {kernel: hopper_im2col, types: [f16, bf16], tile_filters: 128, tile_pixels: [64, 96, 128, 192],
     turns: 2, blocks: 2}
  - {kernel: hopper_im2col, types: [f16, bf16], tile_filters: 256, tile_pixels: 96, turns: 2,
     blocks: 2}
  # Long sums, in about one tile for each compute unit.
  - {kernel: hopper_im2col, types: [f16, bf16], tile_filters: 256, tile_pixels: [160, 192],
     consumers: 2, blocks: 2}
  - {kernel: hopper_im2col, types: [f16, bf16], tile_filters: 192, tile_pixels: 192, consumers: 3,
     blocks: 2}
  # Too few pixels to fill the chip.
  - {kernel: hopper_im2col, types: [f16, bf16], tile_filters: 64, tile_pixels: [64, 96], splits: 1,
     shared_kb: 113}
  - {kernel: hopper_im2col, types: [f16, bf16], tile_filters: 128, tile_pixels: 128, consumers: 2,
     splits: 1}
  - {kernel: hopper_im2col, types: f32, math: tf32, tile_filters: [64, 128], tile_pixels: 192,
     turns: 2}
  - {kernel: hopper_im2col, types: f32, math: tf32, tile_filters: 256, tile_pixels: 96,
     consumers: 2, blocks: 2}

  # Windows of stride 1. 224 pixels are 28 rows, and 256 are 32.
  - {kernel: hopper_halo, types: [f16, bf16], tile_filters: 64, tile_pixels: [224, 256], turns: 2}
  - {kernel: hopper_halo, types: [f16, bf16], tile_filters: 128, tile_pixels: 128, turns: 2}
  - {kernel: hopper_halo, types: [f16, bf16], tile_filters: 128, tile_pixels: 256, consumers: 2,
     blocks: 2}
  - {kernel: hopper_halo, types: [f16, bf16], tile_filters: 128, tile_pixels: 128, consumers: 2,
     splits: 1}
  # Few channels, or few filters.
  - {kernel: hopper_halo, types: [f16, bf16], tile_filters: 64, tile_pixels: 256, turns: 2,
     panel_bytes: 64}
  - {kernel: hopper_halo, types: [f16, bf16], tile_filters: 32, tile_pixels: 512, turns: 2,
     panel_bytes: 64}
  - {kernel: hopper_halo, types: [f16, bf16], tile_filters: 8, tile_pixels: 256, turns: 2}
  - {kernel: hopper_halo, types: f32, math: tf32, tile_filters: 64, tile_pixels: 224, turns: 2}

  # With ReLU's mask and the sums of batchnorm's gradient.
  - {kernel: hopper_im2col, types: [f16, bf16], tile_filters: 128, tile_pixels: 128, turns: 2,
     blocks: 2, after: mask_sums, whole_inputs: 1}
  - {kernel: hopper_halo, types: [f16, bf16], tile_filters: 64, tile_pixels: 224, turns: 2,
     after: mask_sums, whole_inputs: 1}
  # With the slope of GELU, between a perceptron's layers.
  - {kernel: hopper_im2col, types: [f16, bf16], tile_filters: 128, tile_pixels: 128, turns: 2,
     after: gelu.backward, whole_inputs: 1}
  - {kernel: hopper_im2col, types: [f16, bf16], tile_filters: 128, tile_pixels: 64, turns: 2,
     after: add_mask_sums, whole_inputs: 3}
  # Where two gradients meet: at the end of a bottleneck in bf16, and with nothing but their sum.
  - {kernel: hopper_im2col, types: bf16, tile_filters: 128, tile_pixels: 64, turns: 2,
     after: add_mask_total, whole_inputs: 2}
  - {kernel: hopper_im2col, types: bf16, tile_filters: 64, tile_pixels: 128, turns: 2,
     after: add_mask_total, whole_inputs: 2}
  - {kernel: hopper_im2col, types: [f16, bf16], tile_filters: 128, tile_pixels: 128, turns: 2,
     blocks: 2, after: add, whole_inputs: 1}
  # The smallest layers.
  - {kernel: hopper_direct, types: [f16, bf16], tile_filters: 16,
     tile_pixels: 16, steps: 2, block_size: 128, blocks_per_unit: 6}
  - {kernel: hopper_direct, types: [f16, bf16], tile_filters: 16,
     tile_pixels: 16, steps: 4, block_size: 256, blocks_per_unit: 2}
  - {kernel: hopper_direct, types: [f16, bf16], vectors: [channels, pixels], tile_filters: 32,
     tile_pixels: 32, steps: 2, block_size: 128, blocks_per_unit: 4}
  - {kernel: hopper_direct, types: [f16, bf16], vectors: pixels, tile_filters: 32,
     tile_pixels: 16, steps: 2, block_size: 256, blocks_per_unit: 2}
  # Small layers, and those that the copy engine cannot address.
  - {kernel: hopper_threads, types: [f16, bf16], vectors: [channels, pixels], tile_filters: 64,
     tile_pixels: 64, tile_depth: 128, stages: 3}
  - {kernel: hopper_threads, types: [f16, bf16], vectors: pixels, tile_filters: 64,
     tile_pixels: 64, tile_depth: 64, stages: 3}
  - {kernel: hopper_threads, types: [f16, bf16], vectors: [channels, pixels], tile_filters: 64,
     tile_pixels: 128, tile_depth: 64, stages: 2}
  - {kernel: hopper_threads, types: [f16, bf16], vectors: pixels, tile_filters: 128,
     tile_pixels: 128, tile_depth: 64, stages: 3}
  # Channels-first layers of one tap on Hopper: few pixels, few filters, and many of both.
  - {kernel: hopper_pointwise, types: [f16, bf16], tile_filters: [64, 128], tile_pixels: 64,
     shared_kb: 113}
  - {kernel: hopper_pointwise, types: [f16, bf16], tile_filters: 128, tile_pixels: 64, turns: 2,
     blocks: 2}
  - {kernel: hopper_pointwise, types: [f16, bf16], tile_filters: 64, tile_pixels: [128, 256],
     turns: 2}
  - {kernel: hopper_pointwise, types: [f16, bf16], tile_filters: 128, tile_pixels: 128, turns: 2}
  - {kernel: hopper_pointwise, types: [f16, bf16], tile_filters: 128, tile_pixels: 192, turns: 2,
     blocks: 2}
  - {kernel: hopper_pointwise, types: [f16, bf16], tile_filters: 192, tile_pixels: 128, consumers: 3,
     blocks: 2}

  # The portable implicit GEMM on NVIDIA. 16-bit types: wide layers.
  - {kernel: gemm_matrix, types: [f16, bf16], targets: nvidia,
     tile_filters: 128, tile_pixels: 128, tile_depth: 32, block_size: 128, blocks_per_unit: 2,
     stages: 4}
  # Channels-first layers of one tap, whose images are whole vectors of 8 bytes only.
  - {kernel: gemm_matrix, types: [f16, bf16], targets: nvidia, vectors: pixels,
     tile_filters: 128, tile_pixels: 128, tile_depth: 32, block_size: 128, blocks_per_unit: 2,
     stages: 4, source_vector_bytes: 8}
  # Any layout and alignment, with no workspace. AMD has it too.
  - {kernel: gemm_matrix, types: [f16, bf16],
     tile_filters: 64, tile_pixels: 64, tile_depth: 32, block_size: 256, blocks_per_unit: 2,
     copies: registers, source_vector_bytes: 2, weights_vector_bytes: 2}
  # TF32.
  - {kernel: gemm_matrix, types: f32, targets: nvidia, math: tf32,
     tile_filters: 128, tile_pixels: 128, tile_depth: 16, block_size: 128, blocks_per_unit: 2,
     stages: 3}
  # True f32: most layers.
  - {kernel: gemm_fma, types: f32, targets: nvidia,
     tile_filters: 64, tile_pixels: 192, tile_depth: 16, block_size: 128, blocks_per_unit: 3,
     stages: 3, unroll: 4}
  # Those with too few tiles for that.
  - {kernel: gemm_fma, types: f32, targets: nvidia,
     tile_filters: 64, tile_pixels: 128, tile_depth: 16, block_size: 128, blocks_per_unit: 3,
     stages: 3}
  # Any layout and alignment, with no workspace. AMD has it too.
  - {kernel: gemm_fma, types: f32,
     tile_filters: 64, tile_pixels: 64, tile_depth: 16, block_size: 128, blocks_per_unit: 4,
     copies: registers, stages: 1, source_vector_bytes: 4, weights_vector_bytes: 4, unroll: 4}

  # The portable implicit GEMM on AMD, which copies through registers. 16-bit types: wide layers.
  - {kernel: gemm_matrix, types: [f16, bf16], targets: amd_matrix,
     tile_filters: 128, tile_pixels: 128, tile_depth: 32, block_size: 256, blocks_per_unit: 2,
     copies: registers, stages: 1, vectors: [channels, pixels]}
  # Narrow layers.
  - {kernel: gemm_matrix, types: [f16, bf16], targets: amd_matrix,
     tile_filters: 64, tile_pixels: 256, tile_depth: 32, block_size: 256, blocks_per_unit: 2,
     copies: registers, stages: 1, wave_rows: 4}
  # True f32 on CDNA's matrix cores.
  - {kernel: gemm_matrix, types: f32, targets: cdna,
     tile_filters: 64, tile_pixels: 128, tile_depth: 16, block_size: 256, blocks_per_unit: 3,
     copies: registers, stages: 1}
  # True f32 on RDNA.
  - {kernel: gemm_fma, types: f32, targets: rdna,
     tile_filters: 64, tile_pixels: 128, tile_depth: 16, block_size: 128, blocks_per_unit: 4,
     copies: registers, unroll: 4}
  # 16-bit types without matrix cores.
  - {kernel: gemm_fma, types: [f16, bf16], targets: gfx1030,
     tile_filters: 64, tile_pixels: 64, tile_depth: 32, block_size: 128, blocks_per_unit: 4,
     copies: registers, unroll: 4}
  # Depthwise, channels-last: 3x3 and, with stride 1, any dilation.
  - {kernel: depthwise, types: [f16, bf16], targets: nvidia, window: 3, vector: 4, run: 4, ahead: 2,
     blocks_per_unit: 3}
  - {kernel: depthwise, types: [f16, bf16], targets: nvidia, window: 3, stride: 2, vector: 4,
     run: 4}
  - {kernel: depthwise, types: f32, targets: nvidia, window: 3, vector: 2, run: 4, ahead: 2}
  # 5x5, 3x3x3, and on the matrix cores up to 7x8, 1x31 and 11x25.
  - {kernel: depthwise, types: [f16, bf16], targets: nvidia, window: 5, vector: 2, run: 4, ahead: 2,
     blocks_per_unit: 3}
  - {kernel: depthwise, types: [f16, bf16], targets: nvidia, window: 5, stride: 2, vector: 2,
     run: 4, blocks_per_unit: 3}
  - {kernel: depthwise, types: [f16, bf16], targets: nvidia, window: 3, planes: 3, vector: 2,
     run: 4, ahead: 2, blocks_per_unit: 3}
  - {kernel: depthwise_matrix, types: [f16, bf16], targets: sm_90, rows: [5, 7]}
  - {kernel: depthwise_matrix, types: [f16, bf16], targets: [sm_80, sm_100, nvidia_small], rows: 7,
     channels: 16}
  - {kernel: depthwise_matrix, types: [f16, bf16], targets: sm_90, rows: 1, columns: 31}
  - {kernel: depthwise_matrix, types: [f16, bf16], targets: sm_90, rows: 11, columns: 25,
     channels: 16}
  # 3x3 with 2 to 16 channels a group.
  - {kernel: grouped, types: [f16, bf16], targets: nvidia, window: 3, run: 8, stages: 4,
     blocks_per_unit: 2}
  - {kernel: grouped, types: [f16, bf16], targets: nvidia, window: 3, stride: 2, run: 4, stages: 4,
     blocks_per_unit: 3}
  # Groups of 24 or 32 channels, which leave Hopper's tiles mostly empty.
  - {kernel: wide_groups, types: [f16, bf16], targets: sm_90}
  # Depthwise in any layout: small layers, and with pairs all channels-first ones of even width.
  - {kernel: depthwise_direct, types: [f16, bf16], targets: sm_90, window: 3, rows: 7,
     vector: [1, 2]}
  - {kernel: depthwise_direct, types: [f16, bf16], targets: sm_90, window: 5, rows: 4,
     vector: [1, 2]}
  - {kernel: depthwise_direct, types: [f16, bf16], targets: sm_90, window: 7, rows: 4,
     blocks_per_unit: 2}
  # Depthwise with any window and stride; then any small groups, multipliers and odd channels.
  - {kernel: any_window, types: [f16, bf16], targets: nvidia, vector: 4, run: 8, taps: 8}
  - {kernel: any_window, types: [f16, bf16, f32], targets: nvidia, vector: 1, shares_source: 1,
     run: 14, taps: 7, blocks_per_unit: 5}
  - {kernel: any_window, types: f32, targets: nvidia, vector: 4, shares_source: 1, run: 7, taps: 3}
  # Depthwise, channels-first.
  - {kernel: planes, types: [f16, bf16, f32], targets: sm_90, shared_kb: 55}
  - {kernel: planes, types: [f16, bf16, f32], targets: [sm_80, sm_100, nvidia_small], shared_kb: 48,
     blocks_per_unit: 2}
  # The same on AMD.
  - {kernel: depthwise, types: [f16, bf16], targets: amd, window: 3, vector: 8, run: 2,
     block_size: 256, blocks_per_unit: 2}
  - {kernel: depthwise, types: [f16, bf16], targets: amd, window: 3, stride: 2, vector: 8, run: 6,
     block_size: 256, blocks_per_unit: 2, accumulates: 0}
  - {kernel: grouped, types: [f16, bf16], targets: cdna, window: 3, run: 8, block_size: 256,
     blocks_per_unit: 2, accumulates: 0}
  - {kernel: grouped, types: [f16, bf16], targets: [rdna3, rdna4], window: 3, vector: 8, run: 2,
     block_size: 256, blocks_per_unit: 2}
  - {kernel: any_window, types: [f16, bf16], targets: amd, vector: 8, run: 7, taps: 4,
     block_size: 256, blocks_per_unit: 2, shared_kb: 32}
  - {kernel: any_window, types: [f16, bf16, f32], targets: amd, vector: 1, shares_source: 1,
     run: 14, taps: 7, block_size: 256, blocks_per_unit: 2, shared_kb: 32}
  - {kernel: planes, types: [f16, bf16, f32], targets: amd, block_size: 512, blocks_per_unit: 1,
     shared_kb: 64}

conv_bwd_weight:
  - kernel: general # any strides, any alignment
    types: [f16, bf16, f32]
    block_size: 256
  # Squeeze-and-excitation at small batches.
  - {kernel: one_pixel, types: [f16, bf16, f32], targets: nvidia, block_size: 128}
  # Stems, small groups and depthwise. They come early because plans are quickest when a likely
  # winner is asked first.
  - kernel: stem # small windows
    types: [f16, bf16]
    targets: nvidia_large
    tiles: 2
    filters: [32, 64]
    shared_kb: 113

  - kernel: stem # 7x7
    types: [f16, bf16]
    targets: nvidia_large
    tiles: 5
    filters: 64
    block_size: 128
    shared_kb: 113

  - kernel: stem # video
    types: [f16, bf16]
    targets: sm_90
    tiles: 4
    filters: 64
    shared_kb: 227

  - kernel: stem # small patches
    types: [f16, bf16]
    targets: nvidia_large
    tiles: 1
    filters: 96
    shared_kb: 113

  - kernel: stem # large patches
    types: [f16, bf16]
    targets: sm_90
    tiles: 3
    filters: 96
    shared_kb: 227

  - kernel: stem # with less shared memory
    types: [f16, bf16]
    targets: nvidia_small
    tiles: 3
    filters: 64
    shared_kb: 64

  - kernel: stem_interleaved # AMD's, with two waves for each SIMD
    types: [f16, bf16]
    targets: cdna
    tiles: 3
    filters: 64
    block_size: 512
    shared_kb: 64

  - kernel: stem_interleaved # with fewer registers
    types: [f16, bf16]
    targets: [rdna3, rdna4]
    tiles: 3
    filters: 32
    shared_kb: 64

  # Depthwise: on the matrix cores with any window, and small or channels-first layers.
  - {kernel: depthwise_matrix, types: [f16, bf16], targets: sm_90, rows: [3, 5, 7]}
  - {kernel: depthwise_direct, types: [f16, bf16], targets: sm_90, window: 3, rows: 7,
     vector: [1, 2], block_size: 256, blocks_per_unit: 2}
  - {kernel: depthwise_direct, types: [f16, bf16], targets: sm_90, window: 5, rows: 4,
     block_size: 256, blocks_per_unit: 2}
  - {kernel: depthwise_direct, types: [f16, bf16], targets: sm_90, window: 7, rows: 4,
     block_size: 256, blocks_per_unit: 1}
  - {kernel: depthwise_direct, types: [f16, bf16], targets: sm_90, window: 9, rows: 2,
     blocks_per_unit: 2}

  - kernel: grouped # 3x3, depthwise or up to 8 channels a group
    types: [f16, bf16]
    targets: nvidia_large
    tiles: 2
    slide: 3
    filters: 8
    shared_kb: 113

  - kernel: grouped # 3x3, 16 channels a group or more
    types: [f16, bf16]
    targets: sm_90
    tiles: 3
    slide: 3
    filters: 16
    block_size: 512
    shared_kb: 227
    stages: 3

  - kernel: grouped # 3x3x3
    types: [f16, bf16]
    targets: nvidia_large
    tiles: 5
    slide: 3
    filters: 8
    shared_kb: 113

  - kernel: grouped # 5x5
    types: [f16, bf16]
    targets: nvidia_large
    tiles: 3
    slide: 5
    filters: 8
    shared_kb: 113

  - kernel: grouped # 7x7
    types: [f16, bf16]
    targets: nvidia_large
    tiles: 4
    slide: 7
    filters: 8
    block_size: 128
    shared_kb: 113
    stages: 3

  - kernel: grouped # long 1-D windows
    types: [f16, bf16]
    targets: nvidia_large
    tiles: 4
    slide: 4
    filters: 8
    block_size: 128
    shared_kb: 113

  - kernel: grouped # 3x3 with a stride or a wide dilation; 10 waves suit some widths
    types: [f16, bf16]
    targets: nvidia_large
    tiles: 5
    slide: 1
    run: 1
    filters: 8
    block_size: [256, 320]
    shared_kb: 113

  - kernel: grouped # 3x3 with a stride, 16 channels a group or more
    types: [f16, bf16]
    targets: nvidia_large
    tiles: 9
    slide: 1
    run: 1
    filters: 16
    shared_kb: 113

  - kernel: grouped # larger windows with a stride
    types: [f16, bf16]
    targets: nvidia_large
    tiles: 13
    slide: 1
    run: 1
    filters: 8
    shared_kb: 113

  - kernel: grouped # any window and stride, with less shared memory
    types: [f16, bf16]
    targets: nvidia_small
    tiles: 9
    slide: 1
    run: 1
    filters: 16
    shared_kb: 64

  - kernel: grouped # 3x3 on the one AMD chip with a transposing read; the others take grouped_fma
    types: [f16, bf16]
    targets: gfx950
    tiles: 3
    slide: 3
    run: 14
    filters: 16
    block_size: 512
    shared_kb: 160

  - kernel: grouped_fma # 3x3 in f32
    types: f32
    targets: nvidia_large
    tiles: 3
    slide: 3
    shared_kb: 113

  - kernel: grouped_fma # 3x3 in f32, 4 channels a group or more
    types: f32
    targets: nvidia_large
    tiles: 6
    slide: 3
    filters: 4
    shared_kb: 113

  - kernel: grouped_fma # 7x7 and long windows in f32
    types: f32
    targets: nvidia_large
    tiles: 7
    slide: 7
    shared_kb: 113

  - kernel: grouped_fma # any window and stride in f32
    types: f32
    targets: nvidia_large
    tiles: 9
    slide: 1
    shared_kb: 113

  - kernel: grouped_fma # any window and stride, with less shared memory
    types: [f16, bf16, f32]
    targets: nvidia_small
    tiles: 9
    slide: 1
    shared_kb: 64

  # On AMD: any window and stride, 3x3, 3x3 with 4 channels a group or more, and long windows.
  - {kernel: grouped_fma, types: [f16, bf16, f32], targets: amd, tiles: 9, slide: 1,
     block_size: 512, shared_kb: 64}
  - {kernel: grouped_fma, types: [f16, bf16, f32], targets: amd, tiles: 3, slide: 3,
     block_size: 512, shared_kb: 64}
  - {kernel: grouped_fma, types: [f16, bf16], targets: amd, tiles: 3, slide: 3, filters: 4,
     block_size: 512, shared_kb: 64}
  - {kernel: grouped_fma, types: [f16, bf16], targets: amd, tiles: 7, slide: 7,
     block_size: 512, shared_kb: 64}

  # Hopper's wgmma, for any window. Few filters, or a small dw whose partials must stay small.
  - {kernel: hopper_im2col, types: [f16, bf16], tile_filters: 64, tile_columns: [64, 128, 192, 256]}
  # Few channels.
  - {kernel: hopper_im2col, types: [f16, bf16], tile_filters: [128, 192], tile_columns: 64}
  # Most layers. 192 columns divide windows of 3, and a pair of blocks can share the larger input.
  - {kernel: hopper_im2col, types: [f16, bf16], tile_filters: 128, tile_columns: [128, 192],
     shares: [none, x, dy]}
  # 3x3 and 3x3x3 windows of stride 1; 32 channels for narrow or small layers.
  - {kernel: hopper_halo, types: [f16, bf16], panel_channels: [32, 64]}
  # Narrow 3x3x3 layers.
  - {kernel: hopper_halo, types: [f16, bf16], panel_channels: 32, planes: 3}
  # Channels-first layers of one tap: few filters, and many.
  - {kernel: hopper_pointwise, types: [f16, bf16], tile_filters: 64, tile_columns: [64, 128]}
  - {kernel: hopper_pointwise, types: [f16, bf16], tile_filters: 128, tile_columns: 128, shares: dy}
  - {kernel: hopper_pointwise, types: [f16, bf16], tile_filters: 128, tile_columns: 192}
  # TF32.
  - {kernel: hopper_halo, types: f32, math: tf32, panel_channels: 64}
  - {kernel: hopper_im2col, types: f32, math: tf32, tile_filters: 64, tile_columns: 192}
  - {kernel: hopper_im2col, types: f32, math: tf32, tile_filters: 128, tile_columns: [128, 192]}
  - {kernel: hopper_pointwise, types: f32, math: tf32, tile_filters: 128, tile_columns: 128}
  # Small layers in any layout, and those that the copy engine cannot address.
  - {kernel: hopper_threads, types: [f16, bf16], vectors: [channels, pixels], tile_filters: 64,
     tile_channels: 64, tile_depth: 64, stages: 3}
  - {kernel: hopper_threads, types: [f16, bf16], vectors: pixels, tile_filters: 64,
     tile_channels: 128, tile_depth: 64, stages: 3}
  - {kernel: hopper_threads, types: [f16, bf16], vectors: pixels, tile_filters: 128,
     tile_channels: 128, tile_depth: 64, stages: 4, block_size: 512}

  # The portable implicit GEMM on NVIDIA. 16-bit types: wide layers.
  - {kernel: gemm_matrix, types: [f16, bf16], targets: nvidia,
     tile_filters: 128, tile_columns: 128, tile_depth: 32, block_size: 256, blocks_per_unit: 2,
     stages: 4}
  # Narrow or small layers.
  - {kernel: gemm_matrix, types: [f16, bf16], targets: nvidia,
     tile_filters: 64, tile_columns: 64, tile_depth: 64, block_size: 128, blocks_per_unit: 4,
     stages: 3}
  # 32 filters in a group.
  - {kernel: gemm_matrix, types: [f16, bf16], targets: nvidia,
     tile_filters: 32, tile_columns: 96, tile_depth: 64, block_size: 64, blocks_per_unit: 6,
     wave_rows: 1}
  # Even channel counts that fill no vector.
  - {kernel: gemm_matrix, types: [f16, bf16], targets: nvidia,
     tile_filters: 64, tile_columns: 64, tile_depth: 32, block_size: 128, blocks_per_unit: 4,
     stages: 4, x_vector_bytes: 4, dy_vector_bytes: 4}
  # Any layout and alignment, with no workspace. AMD has it too.
  - {kernel: gemm_matrix, types: [f16, bf16], targets: [nvidia, cdna],
     tile_filters: 64, tile_columns: 64, tile_depth: 32, block_size: 256, blocks_per_unit: 2,
     copies: registers, x_vector_bytes: 2, dy_vector_bytes: 2}
  # On RDNA, with fewer waves: each then reads pairs of elements.
  - {kernel: gemm_matrix, types: [f16, bf16], targets: [rdna3, rdna4],
     tile_filters: 64, tile_columns: 64, tile_depth: 32, block_size: 128, blocks_per_unit: 2,
     copies: registers, x_vector_bytes: 2, dy_vector_bytes: 2}
  # TF32.
  - {kernel: gemm_matrix, types: f32, targets: [sm_80, sm_100, nvidia_small], math: tf32,
     tile_filters: 128, tile_columns: 128, tile_depth: 16, block_size: 128, blocks_per_unit: 2,
     stages: 4}
  # TF32 with few filters.
  - {kernel: gemm_matrix, types: f32, targets: nvidia, math: tf32,
     tile_filters: 64, tile_columns: 192, tile_depth: 16, block_size: 128, blocks_per_unit: 3,
     stages: 4, wave_rows: 1}
  # Channels-first layers of one tap, where they lie.
  - {kernel: gemm_matrix, types: [f16, bf16], targets: nvidia_large, vectors: pixels,
     tile_filters: 128, tile_columns: 256, tile_depth: 32, block_size: 256, blocks_per_unit: 1,
     stages: 4, x_vector_bytes: 8, dy_vector_bytes: 8}
  # True f32: wide layers. It would spill on sm_120.
  - {kernel: gemm_fma, types: f32, targets: [nvidia_large, sm_86, sm_89],
     tile_filters: 128, tile_columns: 128, tile_depth: 32, block_size: 256, blocks_per_unit: 2}
  # Windows of 3 taps a side, whose columns come in 192s.
  - {kernel: gemm_fma, types: f32, targets: nvidia,
     tile_filters: 64, tile_columns: 192, tile_depth: 16, block_size: 128, blocks_per_unit: 3,
     stages: 3}
  # Narrow or small layers.
  - {kernel: gemm_fma, types: f32, targets: nvidia,
     tile_filters: 64, tile_columns: 64, tile_depth: 16, block_size: 64, blocks_per_unit: 8,
     stages: 3}
  # Filters in 32s.
  - {kernel: gemm_fma, types: f32, targets: nvidia,
     tile_filters: 32, tile_columns: 96, tile_depth: 16, block_size: 64, blocks_per_unit: 8,
     stages: 3}
  # First layers with large windows.
  - {kernel: gemm_fma, types: f32, targets: nvidia,
     tile_filters: 64, tile_columns: 160, tile_depth: 16, block_size: 128, blocks_per_unit: 3,
     stages: 3, x_vector_bytes: 4}
  # First layers with small windows.
  - {kernel: gemm_fma, types: f32, targets: nvidia,
     tile_filters: 32, tile_columns: 32, tile_depth: 32, block_size: 64, blocks_per_unit: 8,
     stages: 3, x_vector_bytes: 4, thread_filters: 4, unroll: 8}
  # Channels-first layers with a few channels, or a few filters.
  - {kernel: gemm_fma, types: f32, targets: nvidia, vectors: pixels,
     tile_filters: 64, tile_columns: 16, tile_depth: 32, block_size: 128, blocks_per_unit: 5,
     stages: 3, x_vector_bytes: 4, dy_vector_bytes: 4, thread_filters: 4}
  # Any layout and alignment, with no workspace.
  - {kernel: gemm_fma, types: f32, targets: nvidia,
     tile_filters: 64, tile_columns: 64, tile_depth: 16, block_size: 128, blocks_per_unit: 4,
     stages: 3, x_vector_bytes: 4, dy_vector_bytes: 4}

  # The portable implicit GEMM on AMD, which copies through registers. 16-bit types: wide layers.
  - {kernel: gemm_matrix, types: [f16, bf16], targets: amd_matrix,
     tile_filters: 128, tile_columns: 128, tile_depth: 32, block_size: 256, blocks_per_unit: 2,
     copies: registers, stages: 1}
  # Narrow layers.
  - {kernel: gemm_matrix, types: [f16, bf16], targets: amd_matrix,
     tile_filters: 64, tile_columns: 256, tile_depth: 32, block_size: 256, blocks_per_unit: 2,
     copies: registers, stages: 1, wave_rows: 1}
  # True f32 on CDNA's matrix cores.
  - {kernel: gemm_matrix, types: f32, targets: cdna,
     tile_filters: [64, 128], tile_columns: 128, tile_depth: 16, block_size: 256,
     blocks_per_unit: 2, copies: registers, stages: 1}
  # True f32 on RDNA.
  - {kernel: gemm_fma, types: f32, targets: rdna,
     tile_filters: [64, 128], tile_columns: 128, tile_depth: 16, block_size: 256,
     blocks_per_unit: 2, copies: registers, unroll: 4}
  # True f32 in any layout and alignment.
  - {kernel: gemm_fma, types: f32, targets: amd,
     tile_filters: 64, tile_columns: 64, tile_depth: 16, block_size: 256, blocks_per_unit: 2,
     copies: registers, x_vector_bytes: 4, dy_vector_bytes: 4, thread_filters: 4, unroll: 4}
  # 16-bit types without matrix cores.
  - {kernel: gemm_fma, types: [f16, bf16], targets: gfx1030,
     tile_filters: 128, tile_columns: 128, tile_depth: 16, block_size: 256, blocks_per_unit: 2,
     copies: registers, unroll: 4}
  # The same in any layout and alignment.
  - {kernel: gemm_fma, types: [f16, bf16], targets: gfx1030,
     tile_filters: 64, tile_columns: 64, tile_depth: 16, block_size: 256, blocks_per_unit: 2,
     copies: registers, x_vector_bytes: 2, dy_vector_bytes: 2, thread_filters: 4, unroll: 4}
  # Depthwise, channels-first.
  - {kernel: planes, types: [f16, bf16, f32], targets: sm_90, shared_kb: 55}
  - {kernel: planes, types: [f16, bf16, f32], targets: [sm_80, sm_100, nvidia_small], shared_kb: 48,
     blocks_per_unit: 2}
  - {kernel: planes, types: [f16, bf16, f32], targets: [gfx90a, gfx942], block_size: 512,
     blocks_per_unit: 1, shared_kb: 64}
  - {kernel: planes, types: [f16, bf16, f32], targets: [gfx950, rdna], block_size: 256,
     blocks_per_unit: 2, shared_kb: 64}

conv_fwd:
  - {kernel: general, types: [f16, bf16, f32], block_size: 256} # any strides, any alignment
  # Sources of 1 to 4 channels.
  - {kernel: hopper_stem, types: [f16, bf16], tile_filters: 64, warpgroups: 4, shared_kb: 227}
  - {kernel: hopper_stem, types: [f16, bf16], tile_filters: 32, warpgroups: 5, shared_kb: 131}

  # Hopper's wgmma, for any window. With two turns, a tile is written while the next is multiplied.
  - {kernel: hopper_im2col, types: [f16, bf16], tile_filters: 64, tile_pixels: [192, 256], turns: 2,
     after: plain_biases}
  - {kernel: hopper_im2col, types: [f16, bf16], tile_filters: 128, tile_pixels: [64, 96, 128, 192],
     turns: 2, blocks: 2, after: plain_biases}
  - {kernel: hopper_im2col, types: [f16, bf16], tile_filters: 256, tile_pixels: 96, turns: 2,
     blocks: 2}
  # Long sums, in about one tile for each compute unit.
  - {kernel: hopper_im2col, types: [f16, bf16], tile_filters: 256, tile_pixels: [160, 192],
     consumers: 2, blocks: 2, after: plain_biases}
  - {kernel: hopper_im2col, types: [f16, bf16], tile_filters: 192, tile_pixels: 192, consumers: 3,
     blocks: 2, after: plain_biases}
  # Few channels and filters, or groups of 32.
  - {kernel: hopper_im2col, types: [f16, bf16], tile_filters: 32, tile_pixels: 256, turns: 2,
     panel_bytes: 64}
  # Too few pixels to fill the chip.
  - {kernel: hopper_im2col, types: [f16, bf16], tile_filters: 64, tile_pixels: [32, 96], splits: 1,
     shared_kb: 113, after: plain_biases}
  - {kernel: hopper_im2col, types: [f16, bf16], tile_filters: 64, tile_pixels: 64, splits: 1,
     shared_kb: 113, after: biases, whole_inputs: 1}
  - {kernel: hopper_im2col, types: [f16, bf16], tile_filters: 128, tile_pixels: 128, consumers: 2,
     splits: 1, after: plain_biases}
  - {kernel: hopper_im2col, types: f32, math: tf32, tile_filters: [64, 128], tile_pixels: 192,
     turns: 2}
  - {kernel: hopper_im2col, types: f32, math: tf32, tile_filters: 256, tile_pixels: 96,
     consumers: 2, blocks: 2}

  # Windows of stride 1. 224 pixels are 28 rows, and 256 are 32.
  - {kernel: hopper_halo, types: [f16, bf16], tile_filters: 64, tile_pixels: 256, turns: 2,
     after: plain_biases}
  - {kernel: hopper_halo, types: [f16, bf16], tile_filters: 128, tile_pixels: 128, turns: 2,
     after: plain_biases}
  - {kernel: hopper_halo, types: [f16, bf16], tile_filters: 128, tile_pixels: 256, consumers: 2,
     blocks: 2, after: plain_biases}
  - {kernel: hopper_halo, types: [f16, bf16], tile_filters: 128, tile_pixels: 128, consumers: 2,
     splits: 1}
  - {kernel: hopper_halo, types: [f16, bf16], tile_filters: 64, tile_pixels: 224, turns: 2}
  # Few channels, or few filters.
  - {kernel: hopper_halo, types: [f16, bf16], tile_filters: 64, tile_pixels: 256, turns: 2,
     panel_bytes: 64}
  - {kernel: hopper_halo, types: [f16, bf16], tile_filters: 32, tile_pixels: 512, turns: 2,
     panel_bytes: 64}
  - {kernel: hopper_halo, types: [f16, bf16], tile_filters: 8, tile_pixels: 256, turns: 2}
  - {kernel: hopper_halo, types: f32, math: tf32, tile_filters: 64, tile_pixels: 224, turns: 2}

  # With a bias, a residual and an activation after the sums.
  - {kernel: hopper_stem, types: [f16, bf16], tile_filters: 64, warpgroups: 3, shared_kb: 227,
     after: bias or bias_relu or bias_silu}
  - {kernel: hopper_im2col, types: [f16, bf16], tile_filters: 128, tile_pixels: 128, turns: 2,
     blocks: [1, 2], after: biases, whole_inputs: 1}
  - {kernel: hopper_halo, types: [f16, bf16], tile_filters: 64, tile_pixels: 224, turns: 2,
     after: biases, whole_inputs: 1}

  # Between batchnorms: the last one's scale, shift and ReLU before, and the next one's statistics.
  - {kernel: hopper_stem, types: [f16, bf16], tile_filters: 64, warpgroups: 3, shared_kb: 227,
     statistics: 1}
  - {kernel: hopper_im2col, types: [f16, bf16], tile_filters: 64, tile_pixels: 256, turns: 2,
     before: norms, statistics: 1}
  - {kernel: hopper_im2col, types: [f16, bf16], tile_filters: 128, tile_pixels: 128, turns: 2,
     blocks: 2, before: norms, statistics: 1}
  - {kernel: hopper_im2col, types: [f16, bf16], tile_filters: 256, tile_pixels: 128, consumers: 2,
     blocks: 2, before: norms, statistics: 1}
  - {kernel: hopper_im2col, types: [f16, bf16], tile_filters: 256, tile_pixels: 96, consumers: 2,
     blocks: 2, statistics: 1}
  - {kernel: hopper_im2col, types: [f16, bf16], tile_filters: 192, tile_pixels: 128, consumers: 3,
     blocks: 2, statistics: 1}
  - {kernel: hopper_halo, types: [f16, bf16], tile_filters: 64, tile_pixels: 224, turns: 2,
     before: norms, statistics: 1}
  # The smallest layers.
  - {kernel: hopper_direct, types: [f16, bf16], tile_filters: 16,
     tile_pixels: 16, steps: 2, block_size: 128, blocks_per_unit: 6, after: biases, whole_inputs: 1}
  - {kernel: hopper_direct, types: [f16, bf16], tile_filters: 16,
     tile_pixels: 16, steps: 4, block_size: 256, blocks_per_unit: 2, after: biases, whole_inputs: 1}
  - {kernel: hopper_direct, types: [f16, bf16], vectors: [channels, pixels], tile_filters: 32,
     tile_pixels: 32, steps: 2, block_size: 128, blocks_per_unit: 4, after: biases, whole_inputs: 1}
  - {kernel: hopper_direct, types: [f16, bf16], vectors: pixels, tile_filters: 32,
     tile_pixels: 16, steps: 2, block_size: 256, blocks_per_unit: 2, after: biases, whole_inputs: 1}
  # Small layers, and those that the copy engine cannot address.
  - {kernel: hopper_threads, types: [f16, bf16], vectors: [channels, pixels], tile_filters: 64,
     tile_pixels: 64, tile_depth: 128, stages: 3, after: biases, whole_inputs: 1}
  - {kernel: hopper_threads, types: [f16, bf16], vectors: pixels, tile_filters: 64,
     tile_pixels: 64, tile_depth: 64, stages: 3, after: bias}
  - {kernel: hopper_threads, types: [f16, bf16], vectors: [channels, pixels], tile_filters: 64,
     tile_pixels: 128, tile_depth: 64, stages: 2}
  - {kernel: hopper_threads, types: [f16, bf16], vectors: pixels, tile_filters: 128,
     tile_pixels: 64, tile_depth: 64, stages: 3}
  - {kernel: hopper_threads, types: [f16, bf16], vectors: pixels, tile_filters: 128,
     tile_pixels: 128, tile_depth: 64, stages: 3, after: bias}
  # Channels-first layers of one tap on Hopper: few pixels, few filters, and many of both.
  - {kernel: hopper_pointwise, types: [f16, bf16], tile_filters: 64, tile_pixels: 64, shared_kb: 113}
  - {kernel: hopper_pointwise, types: [f16, bf16], tile_filters: 128, tile_pixels: 64, turns: 2,
     blocks: 2}
  - {kernel: hopper_pointwise, types: [f16, bf16], tile_filters: 64, tile_pixels: [128, 256],
     turns: 2}
  - {kernel: hopper_pointwise, types: [f16, bf16], tile_filters: 128, tile_pixels: 128, turns: 2}
  - {kernel: hopper_pointwise, types: [f16, bf16], tile_filters: 192, tile_pixels: 128, consumers: 3,
     blocks: 2}

  # The portable implicit GEMM on NVIDIA. 16-bit types: wide layers.
  - {kernel: gemm_matrix, types: [f16, bf16], targets: nvidia,
     tile_filters: 128, tile_pixels: 128, tile_depth: 32, block_size: 128, blocks_per_unit: 2,
     stages: 4}
  # Channels-first layers of one tap, whose images are whole vectors of 8 bytes only.
  - {kernel: gemm_matrix, types: [f16, bf16], targets: nvidia, vectors: pixels,
     tile_filters: 128, tile_pixels: 128, tile_depth: 32, block_size: 128, blocks_per_unit: 2,
     stages: 4, source_vector_bytes: 8}
  # Any layout and alignment, with no workspace. AMD has it too.
  - {kernel: gemm_matrix, types: [f16, bf16],
     tile_filters: 64, tile_pixels: 64, tile_depth: 32, block_size: 256, blocks_per_unit: 2,
     copies: registers, source_vector_bytes: 2, weights_vector_bytes: 2}
  # TF32.
  - {kernel: gemm_matrix, types: f32, targets: nvidia, math: tf32,
     tile_filters: 128, tile_pixels: 128, tile_depth: 16, block_size: 128, blocks_per_unit: 2,
     stages: 3}
  # True f32: most layers.
  - {kernel: gemm_fma, types: f32, targets: nvidia,
     tile_filters: 64, tile_pixels: 192, tile_depth: 16, block_size: 128, blocks_per_unit: 3,
     stages: 3, unroll: 4, weights_vector_bytes: 4}
  # Those with too few tiles for that.
  - {kernel: gemm_fma, types: f32, targets: nvidia,
     tile_filters: 64, tile_pixels: 128, tile_depth: 16, block_size: 128, blocks_per_unit: 3,
     stages: 3, weights_vector_bytes: 4}
  # Any layout and alignment, with no workspace. AMD has it too.
  - {kernel: gemm_fma, types: f32,
     tile_filters: 64, tile_pixels: 64, tile_depth: 16, block_size: 128, blocks_per_unit: 4,
     copies: registers, stages: 1, source_vector_bytes: 4, weights_vector_bytes: 4, unroll: 4}

  # The portable implicit GEMM on AMD, which copies through registers. 16-bit types: wide layers.
  - {kernel: gemm_matrix, types: [f16, bf16], targets: amd_matrix,
     tile_filters: 128, tile_pixels: 128, tile_depth: 32, block_size: 256, blocks_per_unit: 2,
     copies: registers, stages: 1, vectors: [channels, pixels]}
  # Narrow layers.
  - {kernel: gemm_matrix, types: [f16, bf16], targets: amd_matrix,
     tile_filters: 64, tile_pixels: 256, tile_depth: 32, block_size: 256, blocks_per_unit: 2,
     copies: registers, stages: 1, wave_rows: 4}
  # True f32 on CDNA's matrix cores.
  - {kernel: gemm_matrix, types: f32, targets: cdna,
     tile_filters: 64, tile_pixels: 128, tile_depth: 16, block_size: 256, blocks_per_unit: 3,
     copies: registers, stages: 1}
  # True f32 on RDNA.
  - {kernel: gemm_fma, types: f32, targets: rdna,
     tile_filters: 64, tile_pixels: 128, tile_depth: 16, block_size: 128, blocks_per_unit: 3,
     copies: registers, unroll: 4}
  # 16-bit types without matrix cores.
  - {kernel: gemm_fma, types: [f16, bf16], targets: gfx1030,
     tile_filters: 64, tile_pixels: 64, tile_depth: 32, block_size: 128, blocks_per_unit: 4,
     copies: registers, unroll: 4}
  # Depthwise, channels-last: 3x3 and, with stride 1, any dilation.
  - {kernel: depthwise, types: [f16, bf16], targets: nvidia, window: 3, vector: 4, run: 4, ahead: 2,
     blocks_per_unit: 3, after: bias or bias_relu or bias_silu, before: norms, statistics: 1}
  - {kernel: depthwise, types: [f16, bf16], targets: nvidia, window: 3, stride: 2, vector: 4,
     run: 2, ahead: 1, after: bias or bias_relu or bias_silu, statistics: 1}
  - {kernel: depthwise, types: f32, targets: nvidia, window: 3, vector: 2, run: 4, ahead: 2,
     after: bias}
  # 5x5, 3x3x3, and on the matrix cores up to 7x8, 1x31 and 11x25.
  - {kernel: depthwise, types: [f16, bf16], targets: nvidia, window: 5, vector: 2, run: 4, ahead: 2,
     blocks_per_unit: 3, after: bias or bias_relu or bias_silu, statistics: 1}
  - {kernel: depthwise, types: [f16, bf16], targets: nvidia, window: 5, stride: 2, vector: 2,
     run: 4, blocks_per_unit: 3, after: bias or bias_silu, statistics: 1}
  - {kernel: depthwise, types: [f16, bf16], targets: nvidia, window: 3, planes: 3, vector: 2,
     run: 4, ahead: 2, blocks_per_unit: 3}
  - {kernel: depthwise_matrix, types: [f16, bf16], targets: sm_90, rows: 5, after: bias,
     statistics: 1}
  - {kernel: depthwise_matrix, types: [f16, bf16], targets: sm_90, rows: 7, after: bias}
  - {kernel: depthwise_matrix, types: [f16, bf16], targets: [sm_80, sm_100, nvidia_small], rows: 7,
     channels: 16, after: bias}
  - {kernel: depthwise_matrix, types: [f16, bf16], targets: sm_90, rows: 1, columns: 31,
     after: bias}
  - {kernel: depthwise_matrix, types: [f16, bf16], targets: sm_90, rows: 11, columns: 25,
     channels: 16, after: bias}
  # 3x3 with 2 to 16 channels a group.
  - {kernel: grouped, types: [f16, bf16], targets: nvidia, window: 3, run: 8, stages: 4,
     blocks_per_unit: 2, after: bias or bias_relu, statistics: 1}
  - {kernel: grouped, types: [f16, bf16], targets: nvidia, window: 3, stride: 2, run: 2, stages: 3,
     blocks_per_unit: 3, after: bias or bias_relu}
  # Groups of 24 or 32 channels, which leave Hopper's tiles mostly empty.
  - {kernel: wide_groups, types: [f16, bf16], targets: sm_90, after: bias or bias_relu}
  # Depthwise in any layout: small layers, and with pairs all channels-first ones of even width.
  - {kernel: depthwise_direct, types: [f16, bf16], targets: sm_90, window: 3, rows: 7,
     vector: [1, 2], after: bias}
  - {kernel: depthwise_direct, types: [f16, bf16], targets: sm_90, window: 5, rows: 4,
     vector: [1, 2], after: bias}
  - {kernel: depthwise_direct, types: [f16, bf16], targets: sm_90, window: 7, rows: 4,
     blocks_per_unit: 2, after: bias}
  # Depthwise with any window and stride; then any small groups, multipliers and odd channels.
  - {kernel: any_window, types: [f16, bf16], targets: nvidia, vector: 4, run: 8, taps: 8,
     after: bias}
  - {kernel: any_window, types: [f16, bf16, f32], targets: nvidia, vector: 1, shares_source: 1,
     run: 14, taps: 7, blocks_per_unit: 5, after: bias}
  - {kernel: any_window, types: f32, targets: nvidia, vector: 4, shares_source: 1, run: 7, taps: 3}
  # Depthwise, channels-first.
  - {kernel: planes, types: [f16, bf16, f32], targets: sm_90, shared_kb: 55, after: bias}
  - {kernel: planes, types: [f16, bf16, f32], targets: [sm_80, sm_100, nvidia_small], shared_kb: 48,
     blocks_per_unit: 2, after: bias}
  # The same on AMD.
  - {kernel: depthwise, types: [f16, bf16], targets: amd, window: 3, vector: 8, run: 2,
     block_size: 256, blocks_per_unit: 2, after: bias or bias_relu or bias_silu}
  - {kernel: grouped, types: [f16, bf16], targets: cdna, window: 3, run: 8, block_size: 256,
     blocks_per_unit: 2, accumulates: 0, after: bias}
  - {kernel: grouped, types: [f16, bf16], targets: [rdna3, rdna4], window: 3, vector: 8, run: 2,
     block_size: 256, blocks_per_unit: 2, after: bias}
  - {kernel: any_window, types: [f16, bf16], targets: amd, vector: 8, run: 7, taps: 4,
     block_size: 256, blocks_per_unit: 2, shared_kb: 32, after: bias}
  - {kernel: any_window, types: [f16, bf16, f32], targets: amd, vector: 1, shares_source: 1,
     run: 14, taps: 7, block_size: 256, blocks_per_unit: 2, shared_kb: 32, after: bias}
  - {kernel: planes, types: [f16, bf16, f32], targets: amd, block_size: 512, blocks_per_unit: 1,
     shared_kb: 64, after: bias}

groupnorm_bwd:
  - kernel: slabs # channels-last
    targets: sm_90
    types: [f16, bf16, f32]
    walk: columns
    block_size: 256
    blocks_per_unit: 2
    activation: [none or relu or leaky_relu, silu]
    ahead: 8
  - kernel: slabs # channels-first
    targets: sm_90
    types: [f16, bf16, f32]
    walk: runs
    block_size: 256
    blocks_per_unit: 3
    activation: [none or relu or leaky_relu, silu]
    ahead: 6
  - kernel: slabs # one block on each unit
    targets: sm_90
    types: [f16, bf16]
    walk: columns
    block_size: 512
    blocks_per_unit: 1
    activation: silu
    ahead: 6
  - kernel: slabs # long groups, with more of them on chip
    targets: sm_90
    types: f32
    walk: runs
    block_size: 512
    blocks_per_unit: 2
    activation: none or relu or leaky_relu
    ahead: 4
  - kernel: slabs # the fast maths that only 16-bit results allow
    targets: sm_90
    types: [f16, bf16]
    walk: columns
    block_size: 256
    blocks_per_unit: 2
    activation: gelu
    ahead: 8
  - kernel: slabs
    targets: sm_90
    types: [f16, bf16]
    walk: runs
    block_size: 256
    blocks_per_unit: 3
    activation: gelu
    ahead: 6
  - kernel: slabs # channels-first 14x14 and the like
    targets: sm_90
    types: [f16, bf16]
    walk: runs
    vector_bytes: 8
    block_size: 256
    blocks_per_unit: 3
    activation: none or relu or silu
    ahead: 6
  - kernel: slabs # any other activation, a residual, or dy in another type
    targets: sm_90
    types: [f16_any, bf16_any, f32_any]
    walk: [columns, runs]
    block_size: 256
    blocks_per_unit: 2
    activation: none or all
    residual: 1
    ahead: 4
  - kernel: rows # channels-first with few positions
    targets: sm_90
    types: [f16_any, bf16_any, f32_any]
    steps: 1
    block_size: 512
    blocks_per_unit: 1
    rows: long
    activation: none or relu or silu
    ahead: 2
  - kernel: rows # the same in longer groups, such as 32 channels of 14x14
    targets: sm_90
    types: [f16, bf16]
    steps: 2
    block_size: 512
    blocks_per_unit: 1
    activation: none or relu or silu
    ahead: 1

  - kernel: slabs
    targets: all_but_sm_90
    types: [f16, bf16, f32]
    walk: [columns, runs]
    block_size: 256
    blocks_per_unit: 1
    activation: none or relu or leaky_relu or silu
    depth: 2
  - kernel: slabs
    targets: all_but_sm_90
    types: [f16_any, bf16_any, f32_any]
    walk: [columns, runs]
    block_size: 256
    blocks_per_unit: 1
    activation: none or all
    residual: 1

  - kernel: general # any strides, any types, no workspace
    types: any
    block_size: 128
  - kernel: slabs # odd sizes, any alignment
    targets: sm_90
    types: any
    walk: gather
    block_size: 256
    blocks_per_unit: 2
    activation: none or all
    residual: 1
  - kernel: slabs # other chips need more registers for it
    targets: all_but_sm_90
    types: any
    walk: gather
    block_size: 256
    blocks_per_unit: 1
    activation: none or all
    residual: 1
  - kernel: slabs
    types: f64
    walk: gather
    block_size: 256
    blocks_per_unit: 2

groupnorm_fwd:
  - kernel: slabs # channels-last
    targets: sm_90
    types: [f16, bf16, f32]
    walk: columns
    block_size: 256
    blocks_per_unit: 3
    activation: [none or relu or leaky_relu, silu]
    ahead: 12
  - kernel: slabs # channels-first
    targets: sm_90
    types: [f16, bf16, f32]
    walk: runs
    block_size: 256
    blocks_per_unit: 4
    activation: [none or relu or leaky_relu, silu]
    ahead: 10
  - kernel: slabs # the fast maths that only 16-bit results allow
    targets: sm_90
    types: [f16, bf16]
    walk: [columns, runs]
    block_size: 256
    blocks_per_unit: 3
    activation: gelu
    ahead: 12
  - kernel: slabs # channels-first 14x14 and the like
    targets: sm_90
    types: [f16, bf16]
    walk: runs
    vector_bytes: 8
    block_size: 256
    blocks_per_unit: 4
    activation: none or relu or silu
    ahead: 10
  - kernel: slabs # any other activation, a residual, or y in another type
    targets: sm_90
    types: [f16_any, bf16_any, f32_any]
    walk: [columns, runs]
    block_size: 256
    blocks_per_unit: 2
    activation: none or all
    residual: 1
    ahead: 6
  - kernel: slabs # one block on each unit
    targets: sm_90
    types: [f16, bf16]
    walk: columns
    block_size: 512
    blocks_per_unit: 1
    activation: silu
    ahead: 8
  - kernel: slabs # long groups, with more of them on chip
    targets: sm_90
    types: [f16, bf16, f32]
    walk: runs
    block_size: 512
    blocks_per_unit: 2
    activation: none or relu or leaky_relu
    ahead: 8
  - kernel: rows # channels-last with few positions
    targets: sm_90
    types: [f16, bf16]
    channels: last
    steps: 4
    block_size: 384
    blocks_per_unit: 2
    activation: none or relu or silu
  - kernel: rows # channels-first with few positions
    targets: sm_90
    types: [f16_any, bf16_any, f32_any]
    steps: 2
    block_size: 512
    blocks_per_unit: 2
    rows: long
    activation: none or relu or silu

  - kernel: slabs
    targets: [rdna, sm_80, sm_100, nvidia_small]
    types: [f16, bf16, f32]
    walk: [columns, runs]
    block_size: 256
    blocks_per_unit: 2
    activation: none or relu or leaky_relu or silu or gelu
    depth: 4
  - kernel: slabs # deeper, since CDNA counts stores among the loads that it waits for
    targets: cdna
    types: [f16, bf16, f32]
    walk: [columns, runs]
    block_size: 256
    blocks_per_unit: 2
    activation: none or relu or leaky_relu or silu or gelu
    depth: 6
  - kernel: slabs
    targets: all_but_sm_90
    types: [f16_any, bf16_any, f32_any]
    walk: [columns, runs]
    block_size: 256
    blocks_per_unit: 2
    activation: none or all
    residual: 1

  - kernel: general # any strides, any types, no workspace
    types: any
    block_size: 128
  - kernel: slabs # odd sizes, any alignment
    types: any
    walk: gather
    block_size: 256
    blocks_per_unit: 2
    activation: none or all
    residual: 1
  - kernel: slabs
    types: f64
    walk: gather
    block_size: 256
    blocks_per_unit: 2

layernorm_bwd:
  - kernel: general # any strides, any types, no workspace
    types: any
    block_size: 128
  - kernel: rows # odd lengths, any alignment
    targets: sm_90
    types: any
    walk: gather
    rows: long
    steps: 1
    block_size: 512
    blocks_per_unit: 1
    activation: none or all
    residual: 1
  - kernel: rows # other chips need more registers for it
    targets: all_but_sm_90
    types: any
    walk: gather
    rows: long
    steps: 1
    block_size: 256
    blocks_per_unit: 1
    activation: none or all
    residual: 1
  - kernel: rows
    types: f64
    walk: gather
    rows: long
    steps: 1
    block_size: 512
    blocks_per_unit: 1

  - kernel: rows
    targets: sm_90
    types: [f16, bf16]
    steps: 3
    block_size: 384
    blocks_per_unit: 1
    ahead: 1
  - kernel: rows
    targets: sm_90
    types: [f16, bf16]
    kinds: rms
    steps: 4
    block_size: 512
    blocks_per_unit: 1
    ahead: 1
  - kernel: rows
    targets: sm_90
    types: [f16, bf16]
    rows: long
    steps: 4
    block_size: 256
    blocks_per_unit: 1
    ahead: 2
  - kernel: rows
    targets: sm_90
    types: f32
    steps: 4
    block_size: 256
    blocks_per_unit: 2
    ahead: 1
  - kernel: rows
    targets: sm_90
    types: f32
    steps: 6
    block_size: 384
    blocks_per_unit: 1
    ahead: 1
  - kernel: rows # dy in another type, as under autocast
    targets: sm_90
    types: [f16_any, bf16_any]
    rows: long
    steps: 4
    block_size: 256
    blocks_per_unit: 1
    ahead: 1
  - kernel: rows
    targets: sm_90
    types: f32_any
    rows: long
    steps: 4
    block_size: 384
    blocks_per_unit: 1
    ahead: 1
  - kernel: rows # an activation or a residual
    targets: sm_90
    types: [f16_any, bf16_any, f32_any]
    rows: long
    steps: 2
    block_size: 256
    blocks_per_unit: 1
    activation: none or all
    residual: 1
    ahead: 2

  - kernel: rows
    targets: all_but_sm_90
    types: [f16, bf16, f32]
    steps: [2, 3]
    block_size: 256
    blocks_per_unit: 1
  - kernel: rows
    targets: amd
    types: [f16, bf16]
    rows: long
    steps: 2
    block_size: 256
    blocks_per_unit: 1
  - kernel: rows
    targets: all_but_sm_90
    types: [f16_any, bf16_any, f32_any]
    rows: long
    steps: 2
    block_size: 256
    blocks_per_unit: 1

layernorm_fwd:
  - kernel: general # any strides, any types, no workspace
    types: any
    block_size: 128
  - kernel: rows # odd lengths, any alignment
    types: any
    walk: gather
    rows: long
    steps: 2
    block_size: 512
    blocks_per_unit: 1
    activation: none or all
    residual: 1
  - kernel: rows
    types: f64
    walk: gather
    rows: long
    steps: 2
    block_size: 512
    blocks_per_unit: 1
  - kernel: rows # y in another type, as under autocast; elsewhere than on sm_90, also long rows
    types: [f16_any, bf16_any, f32_any]
    rows: long
    steps: 4
    block_size: 512
    blocks_per_unit: 1
  - kernel: rows # an activation or a residual
    targets: sm_90
    types: [f16_any, bf16_any, f32_any]
    rows: long
    steps: 2
    block_size: 512
    blocks_per_unit: 1
    activation: none or all
    residual: 1

  - kernel: rows # one step suits a few rows, and three rows of 96, 384, 768...
    targets: sm_90
    types: [f16, bf16]
    steps: [1, 3, 4]
    block_size: 512
    blocks_per_unit: 2
  - kernel: rows
    targets: sm_90
    types: f32
    steps: 2
    block_size: 512
    blocks_per_unit: 3
  - kernel: rows
    targets: sm_90
    types: f32
    steps: [3, 4]
    block_size: 512
    blocks_per_unit: 2
  - kernel: rows
    targets: sm_90
    types: [f16, bf16, f32]
    rows: long
    steps: 8
    block_size: 512
    blocks_per_unit: 1

  - kernel: rows
    targets: all_but_sm_90
    types: [f16, bf16, f32]
    steps: [3, 4]
    block_size: 256
    blocks_per_unit: 2

functions:
  copy: # with a change of type or layout
    inputs: [a]
    outputs: {out: a}
  scale:
    inputs: [a]
    scalars: {alpha: 1}
    outputs: {out: alpha*a}
  add:
    inputs: [a, b]
    outputs: {out: a + b}
  multiply:
    inputs: [a, b]
    outputs: {out: a*b}
  add_relu:
    inputs: [a, b]
    outputs:
      out: max(a + b, 0)
  scaled_squares:
    inputs: [a, b]
    scalars: {alpha: 1, beta: 1}
    outputs:
      out: alpha*a*a + beta*b*b
  sum_and_difference:
    inputs: [a, b]
    outputs:
      sum: a + b
      difference: a - b

  # Activations.
  relu6: {inputs: [a], outputs: {out: "clamp(a, 0, 6)"}}
  leaky_relu: {inputs: [a], outputs: {out: "select(a > 0, a, 0.01*a)"}}
  silu: {inputs: [a], outputs: {out: a*sigmoid(a)}}
  gelu: {inputs: [a], outputs: {out: a*normal_cdf(a)}}
  gelu_tanh: # (1 + tanh(u))/2 is sigmoid(2*u), which is cheaper and keeps its tail
    inputs: [a]
    let: {rate: 2*sqrt(2/pi)}
    outputs: {out: a*sigmoid(a*(rate + 0.044715*rate*a*a))}
  hardswish: {inputs: [a], outputs: {out: "a*(clamp(a + 3, 0, 6)*(1/6))"}}
  hardsigmoid: {inputs: [a], outputs: {out: "clamp(a + 3, 0, 6)*(1/6)"}}
  sigmoid: {inputs: [a], outputs: {out: sigmoid(a)}}
  tanh: {inputs: [a], outputs: {out: tanh(a)}}
  abs: {inputs: [a], outputs: {out: abs(a)}}
  softplus: {inputs: [a], outputs: {out: "select(a > 40, a, log1p(exp(a)))"}}
  elu: {inputs: [a], scalars: {alpha: 1}, outputs: {out: "select(a > 0, a, alpha*expm1(a))"}}

  # After a convolution, whose sum is the first input, or before one.
  bias: {inputs: [a, bias], outputs: {out: a + bias}}
  bias_relu: {inputs: [a, bias], outputs: {out: "max(a + bias, 0)"}}
  bias_silu: {inputs: [a, bias], outputs: {out: silu(a + bias)}}
  bias_add_relu: {inputs: [a, bias, residual], outputs: {out: "max(a + bias + residual, 0)"}}
  affine: {inputs: [a, scale, shift], outputs: {out: a*scale + shift}}
  affine_relu: {inputs: [a, scale, shift], outputs: {out: "max(a*scale + shift, 0)"}}

  # After a data gradient: ReLU's mask, and with --channel-sum the sums that the gradient of the
  # batchnorm before it needs. `input` is that batchnorm's, and `center` its mean.
  mask_sums: # where its result was not stored
    inputs: [a, scale, shift, center, input]
    outputs:
      out: relu.backward(a, input*scale + shift)
      total: out
      moment: out*(input - center)
  add_mask_sums: # at the end of a residual block
    inputs: [a, center, residual, output, input]
    outputs:
      out: relu.backward(a + residual, output)
      total: out
      moment: out*(input - center)
  add_mask_total: # at the end of a residual block whose batchnorm's input was not stored
    inputs: [a, residual, output]
    outputs:
      out: relu.backward(a + residual, output)
      total: out

  # Sets, for slots: what the fused convolutions have compiled in, before and after their sums.
  norms: [none, affine_relu]
  plain_biases: [none, bias, bias_relu]
  biases: [none, bias, bias_relu, bias_silu, bias_add_relu]

elementwise:
  # `all` is one instance for each count of inputs and outputs, which chooses its function at run
  # time. So a new function runs without a new instance, and gets the tuned ones if it is named.
  - kernel: general # any strides, any alignment, any mix of types
    types: any
    function: all
    block_size: 256

  - kernel: stream # operands that agree in order, and broadcasts
    types: [f16, bf16, f32, any]
    function: [copy, scale, add, multiply, add_relu, scaled_squares]
    block_size: 128
    loads: 4

  - kernel: stream
    types: any
    function: all
    block_size: 128
    loads: 4

  - kernel: stream # before a convolution, with 16-bit data and f32 for each channel
    types: any
    function: affine_relu
    block_size: 128
    vector_bytes: 32
    loads: 3

  - kernel: stream # activations and their gradients, with fast maths
    types: [f16, bf16]
    function: [all_1to1, all_2to1]
    block_size: 128
    loads: 4

  - kernel: stream # the staged template streams f64 too, but takes a microsecond longer to start
    types: f64
    function: [copy, scale, scaled_squares]
    block_size: 128
    loads: 4

  - kernel: tiled # smaller blocks for a function with more registers
    targets: sm_90
    types: [f16, bf16]
    function: scaled_squares
    tile_rows: 64
    tile_columns: 64
    thread_rows: 4

  - kernel: tiled # changes of layout
    types: [f16, bf16]
    function: [copy, scale, add, scaled_squares]
    tile_rows: 64
    tile_columns: 64
    thread_rows: 2

  - kernel: tiled
    types: f32
    function: [copy, scale, add, scaled_squares]
    tile_rows: 32
    tile_columns: 64
    thread_rows: 2

  - kernel: direct # copies with one odd side, and small ones: most of a convolution's
    types: [f16, bf16, f32]
    function: copy

  - kernel: pad # a convolution's padded channels, and slices that are off
    targets: amd
    types: any
    function: copy

  - kernel: joined # two inputs, and odd lengths on both sides
    targets: nvidia
    types: any
    function: [add, scaled_squares]

  - kernel: staged # changes of layout with odd lengths or mixed types, and pointers that are off
    targets: [nvidia, gfx950]
    types: [any, f64]
    function: [copy, scale, scaled_squares]
    block_size: 256
    shared_kb: 36

  - kernel: staged
    targets: [nvidia, gfx950]
    types: any
    function: all
    block_size: 256
    shared_kb: 36

  - kernel: staged # with 64 KB in a unit, larger tiles would leave it a single block
    targets: [gfx90a, gfx942, rdna]
    types: [any, f64]
    function: [copy, scale, scaled_squares]
    block_size: 256
    shared_kb: 16

  - kernel: staged
    targets: [gfx90a, gfx942, rdna]
    types: any
    function: all
    block_size: 256
    shared_kb: 16

pool_fwd:
  # Any strides, any size. Other modes go here first: min, absmax, sum, norm1, norm2.
  - kernel: general
    types: [f16, bf16, f32, f64]
    mode: [max, avg]

  # Large and global windows: channels-last, channels-first, and odd channel counts.
  - {kernel: team, types: [f16, bf16], mode: [max, avg], walk: channels, vector_bytes: 8, depth: 7,
     targets: nvidia}
  - {kernel: team, types: [f16, bf16], mode: [max, avg], walk: channels, depth: 4, targets: amd}
  - {kernel: team, types: f32, mode: [max, avg], walk: channels, depth: 7}
  - {kernel: team, types: [f16, bf16, f32], mode: [max, avg], walk: rows}
  - {kernel: team, types: [f16, bf16], mode: avg, walk: channels, vector_bytes: 2, depth: 7}
  # The global average that ends a classifier, channels-last.
  - {kernel: global, types: [f16, bf16, f32], mode: avg, columns: 32, depth: 7}
  # Those that squeeze larger planes of fewer channels.
  - {kernel: global, types: [f16, bf16], mode: avg, columns: 8, depth: 8, targets: nvidia}
  - {kernel: global, types: [f16, bf16], mode: avg, columns: 4, depth: 8, block_size: 512,
     targets: nvidia}

  # Windows of up to 2 on each axis, channels-last. Then up to 3, for small tensors.
  - {kernel: direct, types: [f16, bf16], mode: [max, avg], vector: 4, block_size: 128,
     targets: nvidia}
  - {kernel: direct, types: [f16, bf16], mode: [max, avg], vector: 8, block_size: 128, targets: amd}
  - {kernel: direct, types: f32, mode: [max, avg], vector: 4, block_size: 128}
  - {kernel: direct, types: [f16, bf16], mode: [max, avg], vector: 2, targets: nvidia}
  - {kernel: direct, types: [f16, bf16], mode: [max, avg], vector: 4, window: 3, block_size: 128,
     threads_per_unit: 512, full_threads_per_unit: 512, targets: nvidia}
  - {kernel: direct, types: [f16, bf16], mode: max, vector: 1, window: 3, block_size: 128,
     targets: nvidia} # small tensors in any layout


  # Large windows that overlap, odd widths and odd channel counts.
  - {kernel: separable, types: [f16, bf16, f32], mode: [max, avg], shared_kb: 32,
     threads_per_unit: 512, targets: amd}
  - {kernel: separable, types: [f16, bf16], mode: [max, avg], targets: nvidia}
  - {kernel: separable, types: f32, mode: [max, avg], threads_per_unit: 512, targets: nvidia}

  # Any small window, channels-last.
  - {kernel: slide, types: [f16, bf16], mode: [max, avg], walk: channels, vector: 8, window: 3,
     first_axis: any, depth: 2, threads_per_unit: 640, full_threads_per_unit: 512, block_size: 128}
  - {kernel: slide, types: f32, mode: [max, avg], walk: channels, vector: 4, window: 3,
     first_axis: any, depth: 2, threads_per_unit: 768, full_threads_per_unit: 512}
  # The same one element at a time: channels-first, odd channel counts, unaligned pointers.
  - {kernel: slide, types: [f16, bf16, f32], mode: [max, avg], walk: channels, vector: 1, window: 3,
     first_axis: any, depth: 4}
  - {kernel: slide, types: f64, mode: [max, avg], walk: channels, vector: 1, window: 3,
     first_axis: any, depth: 2, threads_per_unit: 768}

  # The usual windows, channels-last: 3 with stride 2, then 3 with stride 1.
  - {kernel: slide, types: [f16, bf16], mode: max, walk: channels, vector: 4, window: 3, stride: 2,
     depth: 2, threads_per_unit: 768, targets: nvidia}
  - {kernel: slide, types: f32, mode: avg, walk: channels, vector: 4, window: 3, stride: 2}
  - {kernel: slide, types: [f16, bf16], mode: max, walk: channels, vector: 4, window: 3, depth: 4,
     threads_per_unit: 768, targets: nvidia}
  - {kernel: slide, types: [f16, bf16], mode: max, walk: channels, vector: 8, window: 3,
     stride: [1, 2], depth: 2, threads_per_unit: 512, full_threads_per_unit: 512, targets: amd}
  - {kernel: slide, types: [f16, bf16], mode: avg, walk: channels, vector: 8, window: 3, depth: 3,
     ahead: 4, threads_per_unit: 512, full_threads_per_unit: 512, targets: nvidia}
  - {kernel: slide, types: f32, mode: avg, walk: channels, vector: 4, window: 3, depth: 2,
     ahead: 4, threads_per_unit: 768, targets: nvidia}

  # The usual windows, channels-first with even widths. The last entry is for one spatial axis.
  - {kernel: slide, types: [f16, bf16], mode: [max, avg], walk: rows, vector: 2, window: 2,
     stride: 2, depth: 2, targets: nvidia}
  - {kernel: slide, types: [f16, bf16], mode: max, walk: rows, vector: 4, window: 3, stride: 2,
     depth: 2}
  - {kernel: slide, types: f32, mode: max, walk: rows, vector: 2, window: [2, 3], stride: 2,
     full_threads_per_unit: 1024, targets: nvidia}
  - {kernel: slide, types: f32, mode: max, walk: rows, vector: 2, window: [2, 3], stride: 2,
     depth: 2, targets: amd}
  - {kernel: slide, types: f32, mode: max, walk: taps, vector: 1, window: 4, first_axis: any,
     depth: 4, targets: amd}
  - {kernel: slide, types: [f16, bf16], mode: [max, avg], walk: rows, vector: 4, window: 2,
     stride: 2, depth: 2, targets: amd}
  - {kernel: slide, types: [f16, bf16], mode: [max, avg], walk: rows, vector: 4, window: 3,
     depth: 2, targets: nvidia}
  - {kernel: slide, types: [f16, bf16], mode: max, walk: rows, vector: 4, window: 2, stride: 2,
     first_axis: any, depth: 2, targets: nvidia}

  # The usual windows with odd widths or odd channel counts.
  - {kernel: slide, types: [f16, bf16], mode: [max, avg], walk: channels, vector: 1, window: 2,
     stride: 2, depth: 4, targets: nvidia}
  - {kernel: slide, types: [f16, bf16], mode: max, walk: channels, vector: 1, window: 3, stride: 2,
     depth: 3, targets: nvidia}
  - {kernel: slide, types: f32, mode: max, walk: channels, vector: 1, window: 3, stride: 2,
     depth: 2, full_threads_per_unit: 1024, targets: nvidia}
  - {kernel: slide, types: [f16, bf16, f32], mode: avg, walk: channels, vector: 1, window: 3,
     depth: 4, targets: nvidia}

pool_bwd:
  - {kernel: general, types: any} # any strides, any size, any window

  # Windows side by side, global ones too: channels-last, then runs of channels-first rows.
  - {kernel: spread, types: [f16, bf16], vector: 8}
  - {kernel: spread, types: f32, vector: 4}
  - {kernel: runs, types: [f16, bf16], vector: 8}
  - {kernel: runs, types: f32, vector: 4}
  - {kernel: runs, types: [f16, bf16], vector: 4, targets: nvidia}

  # Large windows that overlap, dilated ones, odd widths, and f32 dy: for sums, then for maxima.
  - {kernel: separable, types: [f16, bf16, f32, f16_f32, bf16_f32], targets: nvidia}
  - {kernel: scatter, types: [f16, bf16, f32, f16_f32, bf16_f32], targets: nvidia}
  - {kernel: separable, types: [f16, bf16, f32], shared_kb: 32, threads_per_unit: 512, targets: amd}
  - {kernel: scatter, types: [f16, bf16, f32], shared_kb: 32, targets: amd}

  # Any other window: channels-last, then one element at a time in any layout.
  - {kernel: tile, types: [f16, bf16], walk: channels, vector: 4, threads_per_unit: 640,
     targets: nvidia}
  - {kernel: tile, types: [f16, bf16], walk: channels, vector: 8, threads_per_unit: 512,
     targets: amd}
  - {kernel: tile, types: f32, walk: channels, vector: 4, threads_per_unit: 640}
  - {kernel: tile, types: [f16, bf16, f32], walk: channels, vector: 1, threads_per_unit: 768}
  - {kernel: tile, types: [f16_f32, bf16_f32], mode: avg, walk: channels, vector: 1, threads_per_unit: 768, targets: nvidia}
  - {kernel: tile, types: f64, walk: channels, vector: 1, threads_per_unit: 512}

  # The usual windows, channels-last: 3 with stride 2, then 3 with stride 1.
  - {kernel: tile, types: [f16, bf16], walk: channels, vector: 8, window: 3, stride: 2,
     block_size: 64, threads_per_unit: 512}
  - {kernel: tile, types: [f16, bf16], mode: avg, walk: channels, vector: 8, window: 3, rows: 4,
     threads_per_unit: 256, targets: nvidia}

  # The usual windows, channels-first with even widths.
  - {kernel: tile, types: [f16, bf16], walk: rows, vector: [2, 4], window: 2, stride: 2, rows: 4,
     targets: nvidia}
  - {kernel: tile, types: f32, walk: rows, vector: 4, window: 3, stride: 2}
  - {kernel: tile, types: f32, walk: rows, vector: 8, window: 3, stride: 2, read: 4,
     threads_per_unit: 512, targets: amd}
  - {kernel: tile, types: f32, walk: rows, vector: 8, window: 2, stride: 2, rows: 4, read: 4,
     threads_per_unit: 512, targets: amd}
  - {kernel: tile, types: [f16, bf16], mode: avg, walk: rows, vector: 16, window: 2, stride: 2,
     rows: 8, read: 8, threads_per_unit: 512, targets: amd}

  # Small tensors under windows of 3 with stride 1, in any layout.
  - {kernel: tile, types: [f16, bf16], walk: channels, vector: 1, window: 3, threads_per_unit: 768,
     targets: sm_90}

  # The usual windows with odd widths or odd channel counts.
  - {kernel: tile, types: [f16, bf16, f32], walk: channels, vector: 1, window: [2, 3], stride: 2,
     rows: 4, targets: nvidia}
