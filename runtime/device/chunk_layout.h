/* The layout in shared memory of the lines that device/chunks.h copies. */
#ifndef KILN_DEVICE_CHUNK_LAYOUT_H
#define KILN_DEVICE_CHUNK_LAYOUT_H

#include <stdint.h>

enum { KILN_CHUNK_BYTES = 16 };

/* From line to line, where they are `stride_bytes` apart in global memory. Lines leave room for the
 * chunks at their ends, and do not all start in the same banks. */
static inline int64_t kiln_line_pitch(int64_t line_bytes, int64_t stride_bytes) {
    const int64_t least = line_bytes + KILN_CHUNK_BYTES - 1;
    const int64_t pitch = least + ((stride_bytes - least) & (KILN_CHUNK_BYTES - 1));
    return pitch % (2 * KILN_CHUNK_BYTES) == 0 ? pitch + KILN_CHUNK_BYTES : pitch;
}

/* The most chunks that a line may touch. */
static inline int64_t kiln_line_chunks(int64_t line_bytes, int64_t element_bytes) {
    return (line_bytes - element_bytes + KILN_CHUNK_BYTES - 1) / KILN_CHUNK_BYTES + 1;
}

#endif
