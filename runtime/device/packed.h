/* Up to 32 bytes of elements in registers, as they lie in memory. `count` is a constant. The type
 * may be one too, and then nothing is left of the choice; or else it costs one branch for all the
 * elements. Where `real` is double, the type is f64. */
#ifndef KILN_DEVICE_PACKED_H
#define KILN_DEVICE_PACKED_H

#include "device/real.h"

typedef struct kiln_packed {
    uint32_t words[8];
} kiln_packed;

KILN_DEVICE bool kiln_is_narrow(kiln_dtype dtype) {
    return sizeof(real) == sizeof(float) && dtype != KILN_F32;
}

KILN_DEVICE int kiln_element_bytes(kiln_dtype dtype) {
    return kiln_is_narrow(dtype) ? 2 : (int)sizeof(real);
}

/* 8, 16 or 32 bytes. The second half of 32 is `gap` bytes after the first. */
KILN_DEVICE void kiln_load_halves(kiln_packed *packed, const char *address, int bytes, int gap,
                                  kiln_reuse reuse) {
    kiln_load(packed->words, address, bytes < 16 ? bytes : 16, reuse);
    if (bytes > 16) {
        kiln_load(packed->words + 4, address + gap, 16, reuse);
    }
}

KILN_DEVICE kiln_packed kiln_load_packed(const void *address, kiln_dtype dtype, int count, int gap,
                                         kiln_reuse reuse) {
    kiln_packed packed = {{0}};
    if (kiln_is_narrow(dtype)) {
        kiln_load_halves(&packed, (const char *)address, count * 2, gap, reuse);
    } else {
        kiln_load_halves(&packed, (const char *)address, count * (int)sizeof(real), gap, reuse);
    }
    return packed;
}

/* Starts the copy into shared memory that kiln_load_packed reads back with the same `gap`. A wave's
 * copies should begin at a multiple of 128 bytes there, or they fetch some sectors twice. */
KILN_DEVICE void kiln_copy_packed(char *shared, const void *global, kiln_dtype dtype, int count,
                                  int gap, kiln_reuse reuse) {
    const int bytes = count * kiln_element_bytes(dtype);
    if (bytes == 8) {
        kiln_copy_async(shared, global, 8, reuse);
    } else {
        kiln_copy_async(shared, global, 16, reuse);
    }
    if (bytes > 16) {
        kiln_copy_async(shared + gap, (const char *)global + 16, 16, reuse);
    }
}

/* `spread` is 1, or 2 for what kiln_gather() gave. */
KILN_DEVICE void kiln_unpack(real *values, kiln_packed packed, kiln_dtype dtype, int count,
                             int spread) {
    if (!kiln_is_narrow(dtype)) {
        KILN_UNROLL
        for (int index = 0; index < count; index++) {
            values[index] = KILN_BY_REAL(kiln_get_f32, kiln_get_f64)(packed.words, index);
        }
    } else if (dtype == KILN_F16) {
        KILN_UNROLL
        for (int index = 0; index < count; index++) {
            values[index] = kiln_get_f16(packed.words, index * spread);
        }
    } else {
        KILN_UNROLL
        for (int index = 0; index < count; index++) {
            values[index] = kiln_get_bf16(packed.words, index * spread);
        }
    }
}

/* Rounds the values once. */
KILN_DEVICE kiln_packed kiln_pack(const real *values, kiln_dtype dtype, int count) {
    kiln_packed packed = {{0}};
#ifdef KILN_REAL_IS_F64
    (void)dtype;
    kiln_pack_f64(packed.words, values, count);
#else
    if (dtype == KILN_F32) {
        kiln_pack_f32(packed.words, values, count);
    } else if (dtype == KILN_F16) {
        kiln_pack_f16(packed.words, values, count);
    } else {
        kiln_pack_bf16(packed.words, values, count);
    }
#endif
    return packed;
}

KILN_DEVICE void kiln_store_halves(char *address, kiln_packed packed, int bytes, kiln_reuse reuse) {
    kiln_store(address, packed.words, bytes < 16 ? bytes : 16, reuse);
    if (bytes > 16) {
        kiln_store(address + 16, packed.words + 4, 16, reuse);
    }
}

KILN_DEVICE void kiln_store_values(void *address, const real *values, kiln_dtype dtype, int count,
                                   kiln_reuse reuse) {
    if (kiln_is_narrow(dtype)) {
        kiln_store_halves((char *)address, kiln_pack(values, dtype, count), count * 2, reuse);
    } else {
        kiln_store_halves((char *)address, kiln_pack(values, dtype, count),
                          count * (int)sizeof(real), reuse);
    }
}

KILN_DEVICE void kiln_gather_sized(kiln_packed *packed, const void *address, uint32_t spacing,
                                   int bytes, int count, int present) {
    KILN_UNROLL
    for (int index = 0; index < count; index++) {
        kiln_load(&packed->words[index * sizeof(real) / 4],
                  kiln_step(address, index < present ? index : 0, spacing), bytes, KILN_KEEP);
    }
}

/* `count` elements that are `spacing` bytes apart. Past the `present` ones, the first is repeated.
 * Each has a word of its own, so that no load has to be awaited here. */
KILN_DEVICE kiln_packed kiln_gather(const void *address, uint32_t spacing, kiln_dtype dtype,
                                    int count, int present) {
    kiln_packed packed = {{0}};
    if (kiln_is_narrow(dtype)) {
        kiln_gather_sized(&packed, address, spacing, 2, count, present);
    } else {
        kiln_gather_sized(&packed, address, spacing, sizeof(real), count, present);
    }
    return packed;
}

KILN_DEVICE void kiln_scatter_sized(void *address, uint32_t spacing, kiln_packed packed, int bytes,
                                    int count, int present) {
    KILN_UNROLL
    for (int index = 0; index < count; index++) {
        const uint32_t half = packed.words[index / 2] >> index % 2 * 16;
        void *element = (void *)kiln_step(address, index, spacing);
        if (index < present) {
            kiln_store(element, bytes == 2 ? &half : &packed.words[index * bytes / 4], bytes,
                       KILN_KEEP);
        }
    }
}

KILN_DEVICE void kiln_scatter(void *address, uint32_t spacing, const real *values, kiln_dtype dtype,
                              int count, int present) {
    if (kiln_is_narrow(dtype)) {
        kiln_scatter_sized(address, spacing, kiln_pack(values, dtype, count), 2, count, present);
    } else {
        kiln_scatter_sized(address, spacing, kiln_pack(values, dtype, count), sizeof(real), count,
                           present);
    }
}

#endif
