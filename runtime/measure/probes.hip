#include "measure/probes.h"
#include "platform/kernel.h"

enum { THREADS = KILN_PROBE_THREADS, BYTES = KILN_PROBE_VECTOR_BYTES };
enum { DEPTH = KILN_PROBE_STREAM_DEPTH };

/* Each block copies DEPTH * THREADS consecutive vectors. */
KILN_KERNEL(stream, kiln_probe_args, THREADS, 4) {
    const int64_t first = (int64_t)blockIdx.x * DEPTH * THREADS + threadIdx.x;
    uint32_t words[DEPTH][4];
    KILN_UNROLL
    for (int64_t step = 0; step < DEPTH; step++) {
        kiln_load(words[step], args.source + (first + step * THREADS) * BYTES, BYTES, KILN_KEEP);
    }
    KILN_UNROLL
    for (int64_t step = 0; step < DEPTH; step++) {
        char *destination = (char *)args.destination + (first + step * THREADS) * BYTES;
        kiln_store(destination, words[step], BYTES, KILN_KEEP);
    }
}

/* A bijection that spreads every bit over the word. */
KILN_DEVICE uint64_t scramble(uint64_t value) {
    value = (value ^ value >> 32) * 0x9e3779b97f4a7c15ULL;
    return (value ^ value >> 29) * 0xd6e8feb86659fd93ULL;
}

/* Each thread writes the sum of its vectors, each scrambled with its position. */
KILN_KERNEL(digest, kiln_probe_args, THREADS, 4) {
    const int64_t thread = (int64_t)blockIdx.x * THREADS + threadIdx.x;
    uint64_t sum = 0;
    KILN_UNROLL_BY(4)
    for (int64_t index = thread; index < args.vectors; index += (int64_t)gridDim.x * THREADS) {
        uint32_t words[4];
        kiln_load(words, args.source + index * BYTES, BYTES, KILN_KEEP);
        const uint64_t low = words[0] | (uint64_t)words[1] << 32;
        const uint64_t high = words[2] | (uint64_t)words[3] << 32;
        sum += scramble(scramble(scramble((uint64_t)index + 1) ^ low) ^ high);
    }
    ((uint64_t *)args.destination)[thread] = sum;
}

/* Launched with all of a compute unit's shared memory, so that each block has a unit to itself. Its
 * other threads wait at the barrier, and keep their places. */
KILN_KERNEL(neighbour, kiln_neighbour_args, KILN_NEIGHBOUR_THREADS, 1) {
    volatile kiln_neighbour_words *words = args.words;
    if (threadIdx.x == 0) {
        words->states[blockIdx.x] = KILN_NEIGHBOUR_RESIDENT;
        int64_t polls = 0;
        KILN_UNROLL_BY(1)
        while (polls < args.polls && words->ended_replays < args.replays) {
            polls++;
        }
        words->states[blockIdx.x] =
            polls < args.polls ? KILN_NEIGHBOUR_DISMISSED : KILN_NEIGHBOUR_GAVE_UP;
    }
    kiln_block_barrier();
}

KILN_KERNEL(count_replay, kiln_neighbour_args, THREADS, 1) {
    volatile kiln_neighbour_words *words = args.words;
    if (threadIdx.x == 0) {
        words->ended_replays = words->ended_replays + 1;
    }
}

KILN_RECORD kiln_kernel kiln_probe_kernels[] = {
    {KILN_ENTRY(stream), THREADS, 4, 0},
    {KILN_ENTRY(digest), THREADS, 4, 0},
    {KILN_ENTRY(neighbour), KILN_NEIGHBOUR_THREADS, 1, 0},
    {KILN_ENTRY(count_replay), THREADS, 1, 0},
};
