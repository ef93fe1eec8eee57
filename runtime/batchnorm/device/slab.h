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
 * forward pass is y = gain * d + offset. */
enum { CENTER, GAIN, OFFSET, SHRINK, STAGE, DRIFT, SLOPE };

typedef struct KILN_ALIGNED(16) slab_memory {
    real scratch[SUMS > 0 ? SCRATCH_BYTES / sizeof(real) : 1];
    real totals[SUMS > 0 ? SUMS *MAX_SLAB_CHANNELS : 1]; /* [sum][channel], as wide as the slab */
    real terms[TERMS][MAX_SLAB_CHANNELS];
} slab_memory;

KILN_DEVICE bool speaks_for_channel(const kiln_batchnorm_args *args) {
    return (int)threadIdx.x < args->geometry.slab_channels;
}

/* Negative for none. */
KILN_DEVICE int64_t own_channel(const kiln_batchnorm_args *args, int64_t slab) {
    const int64_t channel = slab * args->geometry.slab_channels + threadIdx.x;
    return speaks_for_channel(args) && channel < args->geometry.channels ? channel : -1;
}

KILN_DEVICE real *own(slab_memory *memory, int term) {
    return &memory->terms[term][threadIdx.x];
}

KILN_DEVICE void set_centering(slab_memory *memory, kiln_centering centering) {
    *own(memory, SHRINK) = centering.shrink;
    *own(memory, CENTER) = centering.center;
}

KILN_DEVICE real own_total(const kiln_batchnorm_args *args, const slab_memory *memory, int sum) {
    return memory->totals[sum * args->geometry.slab_channels + threadIdx.x];
}

/* The channel's numbers in the all-reduce between the halves. */
KILN_DEVICE double *exchanged_sums(const kiln_batchnorm_args *args, int64_t channel) {
    return (double *)args->buffers[KILN_BN_SUMS] + channel_offset(args, KILN_BN_SUMS, channel);
}

/* The channel, within the slab, of each element of the thread's vector. */
typedef struct own_channels {
    int at[OWN_CHANNELS];
} own_channels;

/* They are worked out for each sweep, since they would otherwise take up registers throughout. */
KILN_DEVICE own_channels find_channels(const kiln_batchnorm_args *args) {
    const uint32_t first = IS_ROWS ? kiln_hold(threadIdx.x) * VECTOR : 0;
    own_channels found;
    KILN_UNROLL
    for (int element = 0; element < OWN_CHANNELS; element++) {
        uint32_t place = first + element;
        const uint32_t column = (uint32_t)kiln_take_digit(&place, args->geometry.columns);
        found.at[element] = IS_ROWS ? (int)kiln_divide(column, args->geometry.inner) : 0;
    }
    return found;
}

#endif
