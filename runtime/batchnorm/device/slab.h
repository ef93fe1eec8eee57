/* A block's shared memory for one slab. Thread c speaks for the slab's channel c. */
#ifndef KILN_BATCHNORM_DEVICE_SLAB_H
#define KILN_BATCHNORM_DEVICE_SLAB_H

#include "batchnorm/device/operands.h"
#include "device/moments.h"

enum {
    OWN_CHANNELS = IS_ROWS ? (int)VECTOR : 1, /* that one vector can touch */
    ALL_ELEMENTS = (1 << VECTOR) - 1
};

/* A channel's terms, of which a direction has the first TERMS. With d = x * shrink - center, the
 * forward pass is y = gain * d + offset. Until it has that offset, it sums d + lift in place of d:
 * see statistics.h. */
enum { CENTER, GAIN, OFFSET, SHRINK, STAGE, DRIFT, SLOPE, LIFT = OFFSET };

typedef struct KILN_ALIGNED(16) slab_memory {
    real scratch[SUMS > 0 ? SCRATCH_BYTES / sizeof(real) : 4];
    real totals[SUMS > 0 ? SUMS *MAX_SLAB_CHANNELS : 4]; /* [channel][sum] */
    real terms[TERMS][MAX_SLAB_CHANNELS];
} slab_memory;

KILN_DEVICE bool speaks_for_channel(const kiln_batchnorm_args *args) {
    return (int)threadIdx.x < args->geometry.slab_channels;
}

/* Its key, or negative for none. */
KILN_DEVICE int64_t own_channel(const kiln_batchnorm_args *args, int64_t slab) {
    const int64_t channel = slab * (IS_ROWS ? args->geometry.slab_channels : 1) + (int)threadIdx.x;
    return speaks_for_channel(args) && channel < args->geometry.channels
               ? channel_key(args, channel)
               : -1;
}

KILN_DEVICE real *own(slab_memory *memory, int term) {
    return &memory->terms[term][(int)threadIdx.x];
}

KILN_DEVICE void set_centering(slab_memory *memory, kiln_centering centering) {
    *own(memory, SHRINK) = centering.shrink;
    *own(memory, CENTER) = centering.center;
}

KILN_DEVICE real own_total(const slab_memory *memory, int sum) {
    return memory->totals[(int)threadIdx.x * SUMS + sum];
}

/* The channel's numbers in the all-reduce between the halves. */
KILN_DEVICE double *exchanged_sums(const kiln_batchnorm_args *args, int64_t channel) {
    return (double *)channel_address(args, KILN_BN_SUMS, channel);
}

/* A bit for each element of a vector from `first` up to `end`, which may lie outside it. */
KILN_DEVICE uint32_t elements_between(int first, int end) {
    const uint32_t before_end = end >= VECTOR ? ALL_ELEMENTS : end > 0 ? (1U << end) - 1 : 0;
    return first > 0 ? before_end >> first << first : before_end;
}

/* The first product has one of their bits in each digit, and the second adds up the digits. */
KILN_DEVICE int count_elements(uint32_t elements) {
    return (int)((elements * 0x08040201U >> 3 & 0x11111111U) * 0x11111111U >> 28);
}

/* The channel, within the slab, of each element of the thread's vector. */
typedef struct own_channels {
    int at[OWN_CHANNELS];
    bool are_in_line; /* whether they are an aligned vector, of which `at` has only the first */
} own_channels;

#endif
