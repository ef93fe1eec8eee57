/* Lines of any length and alignment cross shared memory in aligned chunks. A byte's two addresses
 * are equal modulo KILN_CHUNK_BYTES; device/chunk_layout.h lays out such images. */
#ifndef KILN_DEVICE_CHUNKS_H
#define KILN_DEVICE_CHUNKS_H

#include "device/chunk_layout.h"
#include "platform/split_copy.h"

/* An aligned chunk that a line may touch. */
typedef struct kiln_chunk {
    char *global;
    char *shared;
    int start; /* bytes from the line's start: negative for its first chunk, unless aligned */
} kiln_chunk;

KILN_DEVICE int kiln_misalignment(const void *address) {
    return (int)((uintptr_t)address % KILN_CHUNK_BYTES);
}

/* Chunk `index` of the line that starts at `global`, and at offset `image` in shared memory. */
KILN_DEVICE kiln_chunk kiln_find_chunk(char *global, int image, int index) {
    const int start = index * KILN_CHUNK_BYTES - kiln_misalignment(global);
    const kiln_chunk found = {global + start, (char *)kiln_shared_memory() + (image + start),
                              start};
    return found;
}

/* Copies those bytes of a chunk that are its line's. `is_inward` is a constant. */
KILN_DEVICE void kiln_copy_part(kiln_chunk chunk, int line_bytes, bool is_inward) {
    KILN_UNROLL
    for (int at = 0; at < KILN_CHUNK_BYTES; at += 2) {
        if (at >= -chunk.start && at < line_bytes - chunk.start) {
            uint32_t bits;
            kiln_load(&bits, (is_inward ? chunk.global : chunk.shared) + at, 2,
                      is_inward ? KILN_KEEP : KILN_IN_SHARED);
            kiln_store((is_inward ? chunk.shared : chunk.global) + at, &bits, 2,
                       is_inward ? KILN_IN_SHARED : KILN_KEEP);
        }
    }
}

KILN_DEVICE bool kiln_lies_within(kiln_chunk chunk, const void *operand, int64_t operand_bytes) {
    const uintptr_t address = (uintptr_t)chunk.global;
    return address >= (uintptr_t)operand &&
           address + KILN_CHUNK_BYTES <= (uintptr_t)operand + operand_bytes;
}

/* Starts to read the whole chunk, with whatever lies beside the line, except at the two ends of
 * the operand. */
KILN_DEVICE void kiln_copy_chunk_in(kiln_chunk chunk, int line_bytes, const void *operand,
                                    int64_t operand_bytes) {
    if (chunk.start >= line_bytes) {
        return;
    }
    if (kiln_lies_within(chunk, operand, operand_bytes)) {
        kiln_copy_async(chunk.shared, chunk.global, KILN_CHUNK_BYTES, KILN_KEEP);
    } else {
        kiln_copy_part(chunk, line_bytes, true);
    }
}

/* The same for a batch, whose loads are in flight together. */
KILN_DEVICE void kiln_copy_chunks_in(const kiln_chunk chunks[KILN_COPY_BATCH], int line_bytes,
                                     const void *operand, int64_t operand_bytes) {
    kiln_split_copy copies[KILN_COPY_BATCH];
    KILN_UNROLL
    for (int turn = 0; turn < KILN_COPY_BATCH; turn++) {
        const kiln_chunk chunk = chunks[turn];
        const bool is_whole = KILN_COPIES_WAIT != 0 && chunk.start < line_bytes &&
                              kiln_lies_within(chunk, operand, operand_bytes);
        copies[turn] = kiln_begin_copy(chunk.shared, chunk.global, KILN_CHUNK_BYTES, is_whole);
    }
    KILN_UNROLL
    for (int turn = 0; turn < KILN_COPY_BATCH; turn++) {
        kiln_end_copy(copies[turn], KILN_CHUNK_BYTES);
        if (!copies[turn].is_wanted) {
            kiln_copy_chunk_in(chunks[turn], line_bytes, operand, operand_bytes);
        }
    }
}

KILN_DEVICE void kiln_copy_chunk_out(kiln_chunk chunk, int line_bytes) {
    if (chunk.start >= 0 && chunk.start + KILN_CHUNK_BYTES <= line_bytes) {
        uint32_t words[KILN_CHUNK_BYTES / 4];
        kiln_load_shared(words, chunk.shared, KILN_CHUNK_BYTES);
        kiln_store(chunk.global, words, KILN_CHUNK_BYTES, KILN_KEEP);
    } else if (chunk.start < line_bytes) {
        kiln_copy_part(chunk, line_bytes, false);
    }
}

#endif
