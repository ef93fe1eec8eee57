/* Merges each channel's parts into its statistics or its sums, in double and in a fixed order. */
#define KILN_REAL_IS_F64

#include "conv/fusion/args.h"
#include "device/sums.h"

enum { THREADS = KILN_TALLIES_THREADS, WAVES = THREADS / KILN_WAVE_SIZE, DEPTH = 4 };
enum { COUNT, SUM, SQUARES, WIDTH };

/* `words` are a kiln_tally_part. */
KILN_DEVICE void add_part(double sums[WIDTH], const uint32_t words[4], double center) {
    kiln_tally_part part;
    memcpy(&part, words, sizeof part);
    const double step = part.center - center;
    const double sum = part.sum + part.count * step;
    if (part.count > 0) {
        sums[COUNT] += part.count;
        sums[SUM] += sum;
        sums[SQUARES] += part.squares + step * (part.sum + sum);
    }
}

KILN_KERNEL(merge_tallies, kiln_merge_parts_args, THREADS, 4) {
    const kiln_tally_part *parts =
        (const kiln_tally_part *)args.source + (int64_t)blockIdx.x * args.parts;
    kiln_admit_next_kernel();
    kiln_await_previous_kernel();
    const double center = parts[0].center;
    double sums[WIDTH] = {0, 0, 0};
    for (int first = (int)threadIdx.x; first < args.parts; first += DEPTH * THREADS) {
        uint32_t words[DEPTH][4] = {{0}};
        KILN_UNROLL
        for (int turn = 0; turn < DEPTH; turn++) {
            const int index = first + turn * THREADS;
            if (index < args.parts) {
                kiln_load(words[turn], parts + index, sizeof *parts, KILN_STREAM);
            }
        }
        KILN_UNROLL
        for (int turn = 0; turn < DEPTH; turn++) {
            add_part(sums, words[turn], center);
        }
    }
    kiln_block_sums(sums, WIDTH, WAVES, (double *)kiln_shared_memory());
    if (threadIdx.x == 0) {
        const double offset = sums[SUM] / sums[COUNT];
        const double variance = sums[SQUARES] / sums[COUNT] - offset * offset;
        args.outputs[0][blockIdx.x * args.strides[0]] = (float)(center + offset);
        args.outputs[1][blockIdx.x * args.strides[1]] = variance < 0 ? 0 : (float)variance;
    }
}

KILN_KERNEL(merge_totals, kiln_merge_parts_args, THREADS, 4) {
    const int64_t pitch = args.parts;
    const float *parts = (const float *)args.source + blockIdx.x * pitch * args.output_count;
    kiln_admit_next_kernel();
    kiln_await_previous_kernel();
    double sums[KILN_FURTHER_OUTPUTS] = {0};
    for (int index = (int)threadIdx.x; index < args.parts; index += THREADS) {
        KILN_UNROLL
        for (int output = 0; output < KILN_FURTHER_OUTPUTS; output++) {
            sums[output] += output < args.output_count ? parts[output * pitch + index] : 0;
        }
    }
    kiln_block_sums(sums, KILN_FURTHER_OUTPUTS, WAVES, (double *)kiln_shared_memory());
    KILN_UNROLL
    for (int output = 0; output < KILN_FURTHER_OUTPUTS; output++) {
        if (threadIdx.x == 0 && output < args.output_count) {
            args.outputs[output][blockIdx.x * args.strides[output]] = (float)sums[output];
        }
    }
}

/* The host's compilation cannot know the wave's size, so this has room for the least. */
enum { SHARED_BYTES = THREADS / 32 * KILN_MOST_SUMS * sizeof(double) };

KILN_RECORD kiln_kernel kiln_tallies_kernel = {KILN_ENTRY(merge_tallies), THREADS, 4, SHARED_BYTES};
KILN_RECORD kiln_kernel kiln_totals_kernel = {KILN_ENTRY(merge_totals), THREADS, 4, SHARED_BYTES};
