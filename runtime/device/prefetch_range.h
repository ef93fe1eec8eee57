/* A small operand that a kernel brings into the L2 while the stream's previous kernel ends. Each
 * block asks for one share of it: see device/prefetch.h. */
#ifndef KILN_DEVICE_PREFETCH_RANGE_H
#define KILN_DEVICE_PREFETCH_RANGE_H

#include <stdint.h>

enum {
    KILN_PREFETCH_ALIGNMENT = 16,
    KILN_PREFETCH_LINE_BYTES = 128,
    /* A larger one would take the previous kernel's bandwidth, and has latency enough to spare. */
    KILN_MOST_PREFETCH_BYTES = 5 << 20,
    KILN_MOST_PREFETCH_SHARE = 128 << 10
};

typedef struct kiln_prefetch_range {
    const char *first;
    uint32_t bytes, share;
} kiln_prefetch_range;

/* The whole vectors among `bytes` from `data` on, or nothing if they are too many. */
static inline kiln_prefetch_range kiln_share_prefetch(const void *data, int64_t bytes,
                                                      int64_t blocks) {
    const int64_t skipped = (int64_t)(-(uintptr_t)data % KILN_PREFETCH_ALIGNMENT);
    const int64_t lines = bytes / KILN_PREFETCH_LINE_BYTES / blocks + 1;
    kiln_prefetch_range range = {(const char *)data, 0, 0};
    if (bytes > skipped && bytes <= KILN_MOST_PREFETCH_BYTES &&
        lines * KILN_PREFETCH_LINE_BYTES <= KILN_MOST_PREFETCH_SHARE) {
        range.first += skipped;
        range.bytes = (uint32_t)(bytes - skipped) & -(uint32_t)KILN_PREFETCH_ALIGNMENT;
        range.share = (uint32_t)(lines * KILN_PREFETCH_LINE_BYTES);
    }
    return range;
}

#endif
