/* The kernels of multi_pass. */
#ifndef KILN_BATCHNORM_DEVICE_MULTI_PASS_H
#define KILN_BATCHNORM_DEVICE_MULTI_PASS_H

#include "batchnorm/device/sweeps.h"

/* Between kernels, the terms lie in the workspace. */
KILN_DEVICE real *saved_term(const kiln_batchnorm_args *args, int64_t slab, int term) {
    return (real *)args->terms + (slab * KILN_BN_TERMS + term) * args->geometry.slab_channels +
           threadIdx.x;
}

KILN_DEVICE void save_terms(const kiln_batchnorm_args *args, slab_memory *memory, int64_t slab) {
    for (int term = 0; term < TERMS && speaks_for_channel(args); term++) {
        *saved_term(args, slab, term) = *own(memory, term);
    }
}

KILN_DEVICE void restore_terms(const kiln_batchnorm_args *args, slab_memory *memory, int64_t slab) {
    for (int term = 0; term < TERMS && speaks_for_channel(args); term++) {
        *own(memory, term) = *saved_term(args, slab, term);
    }
}

/* Sets the slab's terms for this attempt at its sums, and says whether it needs one. */
KILN_DEVICE bool open_attempt(const kiln_batchnorm_args *args, slab_memory *memory, int64_t slab) {
    kiln_block_barrier();
    if (args->attempt == 0) {
        begin_channel(args, memory, read_inputs(afresh(args), slab));
    } else {
        restore_terms(args, memory, slab);
    }
    kiln_block_barrier();
    return args->attempt == 0 || !is_settled(args, memory);
}

KILN_KERNEL(sum_shares, kiln_batchnorm_args, BLOCK_SIZE, BLOCKS_PER_UNIT) {
    slab_memory *memory = (slab_memory *)kiln_shared_memory();
    for (int64_t share = blockIdx.x; share < share_count(&args); share += gridDim.x) {
        const int64_t slab = share % args.geometry.slabs;
        const int member = (int)(share / args.geometry.slabs);
        if (open_attempt(afresh(&args), memory, slab)) {
            const walk at = open_walk(afresh(&args), slab, member);
            batch held = start_sweep(afresh(&args), at, 0, KILN_KEEP);
            sweep_sums(&args, memory, at, &held);
            publish_totals(afresh(&args), memory, partials_of(afresh(&args), slab), member);
        }
    }
}

/* As sweep_sums, but a batch's steps pass through its first place in turn, which is little code. */
KILN_DEVICE void sweep_slowly(const kiln_batchnorm_args *args, slab_memory *memory, walk at) {
    enum { BATCH = KILN_COPY_BATCH > 1 ? DEPTH : 1 }; /* more would cost NVIDIA's merge a block */
    KILN_UNROLL_BY(1)
    for (int begin = 0; begin < args->geometry.steps; begin += STRETCH) {
        const sum_terms terms = fetch_sum_terms(args, memory, at);
        thread_sums sums = no_sums();
        if (begin == 0) {
            sum_cut_step(args, &sums, &terms, at);
        }
        batch held;
        KILN_UNROLL_BY(1)
        for (int step = begin; step < kiln_least(begin + STRETCH, at.steps); step++) {
            if ((step - begin) % BATCH == 0) {
                held = load_batch(args, at, step, KILN_KEEP);
            }
            add_to_sums(args, &sums, &terms, at, step, held.steps[0]);
            KILN_UNROLL
            for (int turn = 1; turn < BATCH; turn++) {
                held.steps[turn - 1] = held.steps[turn];
            }
        }
        total_block(args, memory, at, &sums, begin > 0);
    }
}

/* Mending a centering more than once takes huge or nearly constant data, which is too rare to
 * launch kernels for. After the last attempt that has them, the merging block does the rest alone.
 */
KILN_DEVICE void settle_alone(const kiln_batchnorm_args *args, slab_memory *memory, int64_t slab,
                              channel_inputs inputs) {
    kiln_block_barrier();
    while (!is_settled(args, memory)) {
        KILN_UNROLL_BY(1)
        for (int member = 0; member < args->geometry.team_size; member++) {
            sweep_slowly(afresh(args), memory, open_walk(afresh(args), slab, member));
            publish_totals(args, memory, partials_of(args, slab), member);
        }
        kiln_block_barrier();
        total_team(args, memory, partials_of(args, slab));
        take_totals(args, memory, inputs, true);
        kiln_block_barrier();
    }
}

KILN_KERNEL(merge_sums, kiln_batchnorm_args, BLOCK_SIZE, 1) {
    slab_memory *memory = (slab_memory *)kiln_shared_memory();
    for (int64_t slab = blockIdx.x; slab < args.geometry.slabs; slab += gridDim.x) {
        const channel_inputs inputs = read_inputs(afresh(&args), slab);
        if (!open_attempt(&args, memory, slab)) {
            continue;
        }
        total_team(&args, memory, partials_of(&args, slab));
        take_totals(&args, memory, inputs, true);
        if (args.attempt == args.attempts - 1) {
            settle_alone(&args, memory, slab, inputs);
        }
        save_terms(&args, memory, slab);
    }
}

#ifdef BATCHNORM_HAS_HALVES
KILN_KERNEL(adopt_sums, kiln_batchnorm_args, BLOCK_SIZE, 1) {
    slab_memory *memory = (slab_memory *)kiln_shared_memory();
    for (int64_t slab = blockIdx.x; slab < args.geometry.slabs; slab += gridDim.x) {
        import_sums(afresh(&args), memory, read_inputs(afresh(&args), slab));
        save_terms(&args, memory, slab);
    }
}
#endif

/* Takes the shares in reverse order too. */
KILN_KERNEL(apply, kiln_batchnorm_args, BLOCK_SIZE, BLOCKS_PER_UNIT) {
    slab_memory *memory = (slab_memory *)kiln_shared_memory();
    for (int64_t share = share_count(&args) - 1 - blockIdx.x; share >= 0; share -= gridDim.x) {
        const int64_t slab = share % args.geometry.slabs;
        const walk at = open_walk(&args, slab, (int)(share / args.geometry.slabs));
        const batch held = start_sweep(&args, at, last_batch_of(at), KILN_STREAM);
        restore_terms(&args, memory, slab);
        kiln_block_barrier();
        sweep_results(&args, memory, at, held);
        kiln_block_barrier();
    }
}

#endif
