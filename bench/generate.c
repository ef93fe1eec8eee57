#include "bench/generate.h"

#include <kiln/reference/base.h>

/* Elements past the first POOL are random picks from those, which is many times faster than drawing
 * and rounding each. */
enum { POOL = 1 << 16 };

uint64_t bench_random(uint64_t seed, uint64_t counter) {
    uint64_t value = seed * 0xd1342543de82ef95U + (counter + 1) * 0x9e3779b97f4a7c15U;
    value = (value ^ value >> 30) * 0xbf58476d1ce4e5b9U;
    value = (value ^ value >> 27) * 0x94d049bb133111ebU;
    return value ^ value >> 31;
}

static double draw(bench_init init, uint64_t bits) {
    const double radius = sqrt(-2 * log(((double)(bits >> 32) + 1) * 0x1p-32));
    switch (init) {
    case BENCH_ONES:
        return 1;
    case BENCH_INTEGERS:
        return (double)(bits % 7) - 3;
    case BENCH_UNIFORM:
        return (double)(bits >> 11) * 0x1p-53;
    case BENCH_NORMAL:
        return radius * cos(2 * M_PI * (double)(uint32_t)bits * 0x1p-32);
    default:
        return 0;
    }
}

typedef struct filling {
    void *data;
    size_t element_bytes;
    int64_t count;
    uint64_t seed;
} filling;

static void fill_from_pool(void *context, int64_t chunk) {
    const filling job = *(const filling *)context;
    const int64_t first = (chunk + 1) * POOL;
    for (int64_t index = first; index < first + POOL && index < job.count; index++) {
        const size_t pick = bench_random(job.seed, (uint64_t)index) % POOL;
        if (job.element_bytes == 2) {
            ((uint16_t *)job.data)[index] = ((uint16_t *)job.data)[pick];
        } else if (job.element_bytes == 4) {
            ((float *)job.data)[index] = ((float *)job.data)[pick];
        } else {
            memcpy((char *)job.data + (size_t)index * job.element_bytes,
                   (char *)job.data + pick * job.element_bytes, job.element_bytes);
        }
    }
}

void bench_generate(void *data, kiln_dtype dtype, int64_t count, bench_init init, uint64_t seed) {
    for (int64_t index = 0; index < count && index < POOL; index++) {
        kiln_reference_store(data, dtype, index, draw(init, bench_random(seed, (uint64_t)index)));
    }
    filling job = {data, kiln_dtype_size(dtype), count, seed};
    kiln_reference_parallel((count - 1) / POOL, fill_from_pool, &job);
}
