/* Merges each channel's tallies into its mean and variance, in double and in a fixed order. */
#define KILN_REAL_IS_F64

#include "conv/fusion/args.h"
#include "device/sums.h"

enum { THREADS = KILN_TALLIES_THREADS, WAVES = THREADS / KILN_WAVE_SIZE };
enum { COUNT, SUM, SQUARES, WIDTH };

KILN_KERNEL(merge_tallies, kiln_tallies_args, THREADS, 4) {
    const kiln_tally_part *parts = args.tallies + (int64_t)blockIdx.x * args.parts;
    kiln_admit_next_kernel();
    kiln_await_previous_kernel();
    const double center = parts[0].center;
    double sums[WIDTH] = {0, 0, 0};
    KILN_UNROLL_BY(4)
    for (int index = (int)threadIdx.x; index < args.parts; index += THREADS) {
        uint32_t words[4];
        kiln_tally_part part;
        kiln_load(words, parts + index, sizeof part, KILN_STREAM);
        memcpy(&part, words, sizeof part);
        const double step = part.center - center;
        const double sum = part.sum + part.count * step;
        if (part.count > 0) {
            sums[COUNT] += part.count;
            sums[SUM] += sum;
            sums[SQUARES] += part.squares + step * (part.sum + sum);
        }
    }
    kiln_block_sums(sums, WIDTH, WAVES, (double *)kiln_shared_memory());
    if (threadIdx.x == 0) {
        const double offset = sums[SUM] / sums[COUNT];
        const double variance = sums[SQUARES] / sums[COUNT] - offset * offset;
        args.mean[blockIdx.x * args.mean_stride] = (float)(center + offset);
        args.variance[blockIdx.x * args.variance_stride] = variance < 0 ? 0 : (float)variance;
    }
}

/* The host's compilation cannot know the wave's size, so this has room for the least. */
KILN_RECORD kiln_kernel kiln_tallies_kernel = {KILN_ENTRY(merge_tallies), THREADS, 4,
                                               THREADS / 32 * WIDTH * sizeof(double)};
