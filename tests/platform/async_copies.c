/* Copies into shared memory that carry a hint for the cache. */
#include "run.h"

extern const kiln_kernel reversing_kernel;

static void test_stages(int stages) {
    uint32_t words[MOST_STAGES * STAGE_WORDS];
    for (int index = 0; index < MOST_STAGES * STAGE_WORDS; index++) {
        words[index] = (uint32_t)index;
    }
    const stage_args args = {upload(words, sizeof words), stages};
    CHECK_OK(run(&reversing_kernel, (kiln_grid){.x = 1}, KILN_NO_CLUSTER, &args));
    download(words, args.words, sizeof words);
    int wrong = 0;
    for (int index = 0; index < stages * STAGE_WORDS; index++) {
        const int source = (stages - 1 - index / STAGE_WORDS) * STAGE_WORDS + index % STAGE_WORDS;
        wrong += words[index] != (uint32_t)source;
    }
    CHECK_THAT(wrong == 0, "%d words of %d stages are wrong", wrong, stages);
}

int main(void) {
    if (most_cluster_blocks() == 0) {
        return TEST_SKIPPED;
    }
    test_stages(2);
    test_stages(MOST_STAGES);
    return test_status();
}
