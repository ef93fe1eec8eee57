#include "kernels.h"
#include "platform/kernel.h"

enum { STAGE_BYTES = STAGE_WORDS * 4 };

/* Reverses the order of the stages. Each copy's shared address is aligned for all to see, and is a
 * thread's part plus the block's: what ptxas would encode wrongly if kiln_copy_async let it. */
KILN_KERNEL(reverse, stage_args, THREADS, 1) {
    char *shared = (char *)kiln_shared_memory() + kiln_hold(threadIdx.x) * 16;
    char *global = (char *)args.words + threadIdx.x * 16;
    kiln_await_previous_kernel();
    for (int stage = 0; stage < args.stages; stage++) {
        kiln_copy_async(shared + stage * STAGE_BYTES, global + stage * STAGE_BYTES, 16,
                        KILN_STREAM);
    }
    kiln_commit_copies();
    KILN_AWAIT_COPIES(0);
    for (int stage = 0; stage < args.stages; stage++) {
        uint32_t words[4];
        kiln_load_shared(words, shared + (args.stages - 1 - stage) * STAGE_BYTES, 16);
        kiln_store(global + stage * STAGE_BYTES, words, 16, KILN_KEEP);
    }
}

KILN_RECORD kiln_kernel reversing_kernel = {KILN_ENTRY(reverse), THREADS, 1,
                                            MOST_STAGES *STAGE_BYTES};
