/* The kernel of per_block. */
#ifndef KILN_BATCHNORM_DEVICE_PER_BLOCK_H
#define KILN_BATCHNORM_DEVICE_PER_BLOCK_H

#include "batchnorm/device/sweeps.h"

KILN_DEVICE void find_terms(const kiln_batchnorm_args *args, slab_memory *memory, int64_t slab) {
    const channel_inputs inputs = read_inputs(afresh(args), slab);
#ifdef BATCHNORM_HAS_HALVES
    if (args->part == KILN_BN_SECOND_HALF) {
        import_sums(afresh(args), memory, inputs);
        kiln_block_barrier();
        return;
    }
#endif
    begin_channel(args, memory, inputs);
    kiln_block_barrier();
    do {
        sweep_sums(args, memory, open_walk(args, slab, 0));
        take_totals(args, memory, inputs);
        kiln_block_barrier();
    } while (!is_settled(args, memory));
}

KILN_KERNEL(per_block, kiln_batchnorm_args, BLOCK_SIZE, BLOCKS_PER_UNIT) {
    slab_memory *memory = (slab_memory *)kiln_shared_memory();
    for (int64_t slab = blockIdx.x; slab < args.geometry.slabs; slab += gridDim.x) {
        find_terms(&args, memory, slab);
        if (KILN_BN_WRITES_RESULTS(args.part)) {
            sweep_results(&args, memory, open_walk(afresh(&args), slab, 0));
        }
        kiln_block_barrier();
    }
}

#endif
