/* What the files of Hopper's model share. It takes the liberties that the chip may take:
 *
 * - A load's destination is NaN from its start. It lands only when its barrier is awaited and no
 *   thread can run.
 * - wgmma writes its sums when it is awaited. What changed in an operand meanwhile counts as NaN,
 *   which is no fault, since kernels multiply stale rows and drop the sums.
 * - wgmma misses what threads wrote, unless one has called kiln_publish_shared() since the engines
 *   last touched those bytes. */
#ifndef KILN_PLATFORM_HOST_HOPPER_MODEL_H
#define KILN_PLATFORM_HOST_HOPPER_MODEL_H

#include "platform/hopper.h"
#include "platform/host/scheduler.h"

enum {
    LANES = 32,
    MOST_THREADS = 1024,
    MOST_BARRIERS = 256,
    CHUNK_BYTES = 16,
    MOST_ROW_BYTES = 128
};

/* An address has the block's rank in its top byte. Shared memory starts no better aligned than
 * platform/kernel.h promises. */
enum { RANK_SHIFT = 24, OFFSET_MASK = (1 << RANK_SHIFT) - 1, FIRST_ADDRESS = 1024 + CHUNK_BYTES };

/* The unit of shared memory that swizzles move. */
typedef struct chunk {
    uint64_t low, high;
} __attribute__((may_alias)) chunk;

static const chunk POISONED = {UINT64_MAX, UINT64_MAX};

static inline bool chunks_differ(chunk a, chunk b) {
    return ((a.low ^ b.low) | (a.high ^ b.high)) != 0;
}

/* What the words of a kiln_tensor_map hold here. */
typedef struct host_map {
    unsigned char *address;
    uint32_t mark;
    uint8_t rank, element_bytes;
    uint16_t pixels;
    uint64_t stride_bytes[KILN_MAP_MAX_RANK];
    uint32_t last[KILN_MAP_MAX_RANK]; /* lengths less one */
    uint16_t box[KILN_MAP_MAX_RANK];
    int16_t lower[KILN_MAP_MAX_RANK], upper[KILN_MAP_MAX_RANK];
    uint8_t steps[KILN_MAP_MAX_RANK];
    bool rounds_to_tf32;
} host_map;

/* The rows that one copy moves. */
typedef struct map_piece {
    host_map map;
    int64_t at[KILN_MAP_MAX_RANK];
    uint16_t offsets[KILN_MAP_MAX_RANK];
    int rows, row_bytes;
} map_piece;

/* The bytes of a row that are inside the tensor: `bytes` of them from byte `first` of the row. */
typedef struct row_span {
    unsigned char *global;
    size_t first, bytes;
} row_span;

/* A load in flight. */
typedef struct transfer {
    struct transfer *next;
    map_piece piece;
    uint32_t address;
} transfer;

typedef struct transaction_barrier {
    uint32_t address, phase;
    uint32_t arrivals, missing_arrivals;
    int64_t missing_bytes;
    transfer *loads;
    thread_queue waiting;
    char description[128];
} transaction_barrier;

typedef struct pending_product pending_product;

/* A wave's lanes run one after another, so each has its own place in the wave's products. */
typedef struct wave_products {
    pending_product *oldest;
    pending_product *newest[LANES];
    int batches[LANES];
    bool has_begun;
} wave_products;

/* A chunk as the engines last saw it, and the block's `publications` at that time. */
typedef struct seen_chunk {
    chunk inverse; /* so that zeros stand for POISON */
    uint32_t publications;
} seen_chunk;

typedef struct hopper_block {
    unsigned char *shared_memory;
    size_t shared_bytes;
    int barrier_count;
    transaction_barrier barriers[MOST_BARRIERS];
    wave_products products[MOST_THREADS / LANES];
    int spare_registers, registers[MOST_THREADS]; /* 0 until a thread changes its count */
    thread_queue short_of_registers;
    uint32_t publications;
    seen_chunk seen[];
} hopper_block;

/* hopper_block.c. Those that take an address fault if it is misaligned or out of range. */
hopper_block *kiln_hopper_own_block(void);
hopper_block *kiln_hopper_block_at(uint32_t peer_address);
void *kiln_hopper_allocate(size_t bytes);
void *kiln_hopper_locate(const hopper_block *owner, uint32_t address, size_t bytes,
                         uint32_t alignment);

static inline chunk *locate_chunk(const hopper_block *owner, uint32_t address) {
    const uint32_t offset = (address & OFFSET_MASK) - FIRST_ADDRESS;
    if ((size_t)offset + CHUNK_BYTES > owner->shared_bytes) {
        return kiln_hopper_locate(owner, address, CHUNK_BYTES, CHUNK_BYTES);
    }
    return (chunk *)(owner->shared_memory + offset);
}

/* An engine takes note of a chunk as it is. False if threads have changed it and not published it.
 */
static inline bool see_chunk(hopper_block *owner, const chunk *place, bool is_own_writing) {
    seen_chunk *before = &owner->seen[place - (const chunk *)owner->shared_memory];
    const seen_chunk now = {{~place->low, ~place->high}, owner->publications};
    if (!is_own_writing && now.publications == before->publications &&
        chunks_differ(now.inverse, before->inverse)) {
        return false;
    }
    *before = now;
    return true;
}

/* hopper_barriers.c */
transaction_barrier *kiln_hopper_find_barrier(hopper_block *owner, uint32_t address);
bool kiln_hopper_land_awaited_loads(hopper_block *owner);

/* hopper_maps.c. A copy's rows must be found in order. */
kiln_status kiln_hopper_encode_map(const kiln_map_layout *layout, const void *address,
                                   kiln_tensor_map *map);
map_piece kiln_hopper_find_piece(const kiln_tensor_map *map, int rank, const int32_t *at,
                                 const uint16_t *offsets);
row_span kiln_hopper_find_row(map_piece *piece, int row);

/* hopper_copies.c */
void kiln_hopper_land_load(hopper_block *owner, transfer *load);

/* hopper_wgmma.c */
void kiln_hopper_drop_products(wave_products *wave);

#endif
