/* The copy engine's loads. */
#include "platform/host/hopper_model.h"

enum { COPY_ALIGNMENT = 128 };

static int count_chunks(const map_piece *piece) {
    return piece->rows * piece->row_bytes / CHUNK_BYTES;
}

static uint32_t chunk_address(const transfer *copy, int index) {
    return kiln_swizzle(copy->address + (uint32_t)index * CHUNK_BYTES, copy->piece.row_bytes);
}

static transfer *append_transfer(transfer **list, const map_piece *piece, uint32_t address) {
    const size_t bytes = (size_t)count_chunks(piece) * CHUNK_BYTES;
    (void)kiln_hopper_locate(kiln_hopper_own_block(), address, bytes, COPY_ALIGNMENT);
    while (*list != NULL) {
        list = &(*list)->next;
    }
    transfer *copy = kiln_hopper_allocate(sizeof *copy);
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
    const transfer *load = append_transfer(&meeting->loads, piece, copy.destination);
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
