/* The copy engine's loads and stores. */
#include "platform/host/hopper_model.h"

#include <stdlib.h>

enum { COPY_ALIGNMENT = 128 };

static int count_chunks(const map_piece *piece) {
    return piece->rows * piece->row_bytes / CHUNK_BYTES;
}

static uint32_t chunk_address(const transfer *copy, int index) {
    return kiln_swizzle(copy->address + (uint32_t)index * CHUNK_BYTES, copy->piece.row_bytes);
}

/* Appends a copy to a list. A store has room for its source. */
static transfer *add_transfer(transfer **list, const map_piece *piece, uint32_t address,
                              bool is_store) {
    const size_t bytes = (size_t)count_chunks(piece) * CHUNK_BYTES;
    (void)kiln_hopper_locate(kiln_hopper_own_block(), address, bytes, COPY_ALIGNMENT);
    while (*list != NULL) {
        list = &(*list)->next;
    }
    transfer *copy = kiln_hopper_allocate(sizeof *copy + (is_store ? bytes : 0));
    copy->piece = *piece;
    copy->address = address;
    *list = copy;
    return copy;
}

static void write_chunk(hopper_block *owner, uint32_t address, chunk value) {
    chunk *place = locate_chunk(owner, address);
    *place = value;
    (void)see_chunk(owner, place, true);
}

static void start_load_into(hopper_block *owner, kiln_copy copy, const map_piece *piece) {
    transaction_barrier *meeting = kiln_hopper_find_barrier(owner, copy.barrier);
    const transfer *load = add_transfer(&meeting->loads, piece, copy.destination, false);
    for (int index = 0; index < count_chunks(piece); index++) {
        write_chunk(owner, chunk_address(load, index), POISONED);
    }
}

static void start_load(kiln_copy copy, map_piece piece) {
    if (!copy.is_multicast) {
        start_load_into(kiln_hopper_own_block(), copy, &piece);
        return;
    }
    for (uint32_t rank = 0; rank < KILN_MOST_CLUSTER_BLOCKS; rank++) {
        if ((copy.blocks >> rank & 1) != 0) {
            start_load_into(kiln_hopper_block_at(kiln_peer_address(0, rank)), copy, &piece);
        }
    }
}

void kiln_copy_box(kiln_copy copy, int rank, const int32_t *at) {
    start_load(copy, kiln_hopper_find_piece(copy.map, rank, at, NULL));
}

void kiln_copy_pixels(kiln_copy copy, int spatial_rank, int32_t channel, const int32_t *at,
                      int32_t image, const uint16_t *offsets) {
    int32_t corner[KILN_MAP_MAX_RANK] = {channel};
    memcpy(corner + 1, at, (size_t)spatial_rank * sizeof *at);
    corner[spatial_rank + 1] = image;
    start_load(copy, kiln_hopper_find_piece(copy.map, spatial_rank + 2, corner, offsets));
}

/* To nearest even. */
static void round_to_tf32(chunk *row) {
    enum { DROPPED_BITS = 13, HALF = 1 << (DROPPED_BITS - 1) };
    uint32_t words[MOST_ROW_BYTES / sizeof(uint32_t)];
    memcpy(words, row, sizeof words);
    for (size_t index = 0; index < sizeof words / sizeof *words; index++) {
        const uint32_t bits = words[index];
        const uint32_t rounded =
            isnan(kiln_f32_value(bits)) ? 0x7fffffff : bits + HALF - 1 + (bits >> DROPPED_BITS & 1);
        words[index] = rounded >> DROPPED_BITS << DROPPED_BITS;
    }
    memcpy(row, words, sizeof words);
}

void kiln_hopper_land_load(hopper_block *owner, transfer *load) {
    const int row_chunks = load->piece.row_bytes / CHUNK_BYTES;
    for (int row = 0; row < load->piece.rows; row++) {
        chunk values[MOST_ROW_BYTES / CHUNK_BYTES] = {0};
        const row_span inside = kiln_hopper_find_row(&load->piece, row);
        if (inside.bytes > 0) {
            memcpy((unsigned char *)values + inside.first, inside.global, inside.bytes);
        }
        if (load->piece.map.rounds_to_tf32) {
            round_to_tf32(values);
        }
        for (int index = 0; index < row_chunks; index++) {
            write_chunk(owner, chunk_address(load, row * row_chunks + index), values[index]);
        }
    }
}

/* Copies the part of a store's source that will reach the tensor, or compares it with that copy. */
static void read_source(hopper_block *owner, transfer *store, bool compares) {
    for (int row = 0; row < store->piece.rows; row++) {
        const size_t bytes = kiln_hopper_find_row(&store->piece, row).bytes;
        int index = row * store->piece.row_bytes / CHUNK_BYTES;
        for (size_t done = 0; done < bytes; done += CHUNK_BYTES, index++) {
            const uint32_t address = chunk_address(store, index);
            const chunk *place = locate_chunk(owner, address);
            if (compares && chunks_differ(*place, store->source[index])) {
                KILN_HOST_FAULT("the source of a store changed at %#x before it was read", address);
            }
            if (!see_chunk(owner, place, false)) {
                KILN_HOST_FAULT("a store reads %#x without a kiln_publish_shared()", address);
            }
            store->source[index] = *place;
        }
    }
}

void kiln_store_box(const kiln_tensor_map *map, uint32_t source, kiln_l2_policy policy, int rank,
                    const int32_t *at) {
    (void)policy;
    hopper_block *owner = kiln_hopper_own_block();
    const map_piece piece = kiln_hopper_find_piece(map, rank, at, NULL);
    for (int axis = 0; axis < rank; axis++) {
        if (at[axis] < 0) {
            KILN_HOST_FAULT("a store starts at %d on axis %d", at[axis], axis);
        }
    }
    transfer *store = add_transfer(&owner->stores, &piece, source, true);
    store->thread = threadIdx.x;
    store->group = owner->store_groups[threadIdx.x];
    read_source(owner, store, false);
}

void kiln_commit_stores(void) {
    kiln_hopper_own_block()->store_groups[threadIdx.x]++;
}

/* Writes the store that `link` points to, and takes it off its list. */
static void complete_store(transfer **link) {
    transfer *store = *link;
    const unsigned char *source = (const unsigned char *)store->source;
    for (int row = 0; row < store->piece.rows; row++, source += store->piece.row_bytes) {
        const row_span inside = kiln_hopper_find_row(&store->piece, row);
        if (inside.bytes > 0) {
            memcpy(inside.global, source, inside.bytes);
        }
    }
    *link = store->next;
    free(store);
}

void kiln_host_await_stores(int pending, bool completes) {
    hopper_block *owner = kiln_hopper_own_block();
    const unsigned groups = owner->store_groups[threadIdx.x];
    for (transfer **link = &owner->stores; *link != NULL;) {
        transfer *store = *link;
        const bool is_due =
            store->thread == threadIdx.x && groups - store->group > (unsigned)pending;
        if (is_due && !store->has_read) {
            read_source(owner, store, true);
            store->has_read = true;
        }
        if (is_due && completes) {
            complete_store(link);
        } else {
            link = &store->next;
        }
    }
}

void kiln_hopper_finish_stores(hopper_block *owner) {
    while (owner->stores != NULL) {
        if (!owner->stores->has_read) {
            KILN_HOST_FAULT("the block ends before a store of thread %u has read its source",
                            owner->stores->thread);
        }
        complete_store(&owner->stores);
    }
}
