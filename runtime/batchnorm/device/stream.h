/* The kernel of inference's stream and general templates. */
#ifndef KILN_BATCHNORM_DEVICE_STREAM_H
#define KILN_BATCHNORM_DEVICE_STREAM_H

#include "batchnorm/device/batches.h"

/* The first batch is on its way while the block works out its terms. */
KILN_DEVICE void infer_share(const kiln_batchnorm_args *args, slab_memory *memory, int64_t slab,
                             walk at) {
    const channel_inputs inputs = read_inputs(args, slab);
    batch loaded = start_sweep(args, at, 0, KILN_STREAM);
    begin_channel(args, memory, inputs);
    kiln_block_barrier();
    const result_terms terms = fetch_result_terms(args, memory, at);
    KILN_UNROLL_BY(1)
    for (int first = 0; first < at.steps; first += DEPTH) {
        write_batch(args, &terms, at, first, &loaded);
        if (first + DEPTH < at.steps) {
            loaded = load_batch(args, at, first + DEPTH, KILN_STREAM);
        }
    }
    write_cut_step(args, &terms, at);
}

KILN_KERNEL(infer, kiln_batchnorm_args, BLOCK_SIZE, BLOCKS_PER_UNIT) {
    slab_memory *memory = (slab_memory *)kiln_shared_memory();
    for (int64_t share = blockIdx.x; share < share_count(&args); share += gridDim.x) {
        const int64_t slab = share % args.geometry.slabs;
        const walk at = open_walk(&args, slab, (int)(share / args.geometry.slabs));
        prefetch_share(&args, slab, at, share == slab);
        kiln_await_previous_kernel();
        kiln_admit_next_kernel();
        infer_share(&args, memory, slab, at);
        kiln_block_barrier();
    }
}

#endif
