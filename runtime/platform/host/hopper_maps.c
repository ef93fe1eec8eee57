/* Tensor maps: the driver's limits on them, and where each row of a copy lies in the tensor. */
#include "core/arithmetic.h"
#include "core/error.h"
#include "platform/host/hopper_model.h"

#include <inttypes.h>

enum { MAP_MARK = 0x4d415021 };

static_assert(sizeof(host_map) <= sizeof(kiln_tensor_map), "a map's words hold the model's map");

static kiln_status check_range(const char *what, int axis, int64_t value, int64_t least,
                               int64_t most) {
    if (value < least || value > most) {
        return kiln_fail(KILN_DEVICE_ERROR,
                         "a tensor map's %s on axis %d is %" PRId64 ", outside %" PRId64
                         " to %" PRId64,
                         what, axis, value, least, most);
    }
    return KILN_OK;
}

static kiln_status check_window(const kiln_map_layout *layout, int axis) {
    const int64_t limit = INT64_C(1) << (kiln_map_window_bits(layout->rank - 2) - 1);
    const int64_t origins =
        (int64_t)layout->lengths[axis] + layout->upper[axis] - layout->lower[axis];
    KILN_TRY(check_range("lower corner", axis, layout->lower[axis], -limit, limit - 1));
    KILN_TRY(check_range("upper corner", axis, layout->upper[axis], -limit, limit - 1));
    return check_range("count of origins", axis, origins, 1, INT64_MAX);
}

static kiln_status check_axis(const kiln_map_layout *layout, int axis) {
    const int64_t stride = axis == 0 ? 0 : (int64_t)layout->stride_bytes[axis];
    KILN_TRY(check_range("length", axis, (int64_t)layout->lengths[axis], 1, INT64_C(1) << 32));
    KILN_TRY(check_range("stride", axis, stride, 0, KILN_MAP_MAX_STRIDE_BYTES));
    KILN_TRY(check_range("step", axis, layout->steps[axis], 1, axis == 0 ? 1 : KILN_MAP_MAX_STEP));
    if (stride % KILN_MAP_ALIGNMENT != 0) {
        return kiln_fail(KILN_DEVICE_ERROR,
                         "a tensor map's stride of %" PRId64 " bytes is no multiple of 16", stride);
    }
    if (layout->pixels == 0) {
        return check_range("box", axis, layout->box[axis], 1, KILN_MAP_MAX_BOX);
    }
    return axis == 0 || axis == layout->rank - 1 ? KILN_OK : check_window(layout, axis);
}

static kiln_status check_layout(const kiln_map_layout *layout, const void *address) {
    const int row_bytes = kiln_map_row_bytes(layout);
    if (layout->rank < (layout->pixels == 0 ? 2 : 3) || layout->rank > KILN_MAP_MAX_RANK ||
        layout->pixels > KILN_MAP_MAX_PIXELS) {
        return kiln_fail(KILN_DEVICE_ERROR, "a tensor map cannot have rank %d and %u pixels",
                         layout->rank, layout->pixels);
    }
    if (row_bytes < CHUNK_BYTES || row_bytes > MOST_ROW_BYTES ||
        (row_bytes & (row_bytes - 1)) != 0) {
        return kiln_fail(KILN_DEVICE_ERROR,
                         "a tensor map's rows have %d bytes, not 16, 32, 64 or 128", row_bytes);
    }
    if (address == NULL || (uintptr_t)address % KILN_MAP_ALIGNMENT != 0) {
        return kiln_fail(KILN_DEVICE_ERROR, "a tensor map's address is NULL or no multiple of 16");
    }
    for (int axis = 0; axis < layout->rank; axis++) {
        KILN_TRY(check_axis(layout, axis));
    }
    return KILN_OK;
}

kiln_status kiln_hopper_encode_map(const kiln_map_layout *layout, const void *address,
                                   kiln_tensor_map *map) {
    KILN_TRY(check_layout(layout, address));
    host_map encoded = {
        .address = (unsigned char *)address,
        .mark = MAP_MARK,
        .rank = (uint8_t)layout->rank,
        .element_bytes = (uint8_t)kiln_map_element_bytes(layout),
        .pixels = (uint16_t)layout->pixels,
        .rounds_to_tf32 = layout->has_words && layout->rounds_to_tf32,
    };
    for (int axis = 0; axis < layout->rank; axis++) {
        encoded.stride_bytes[axis] = layout->stride_bytes[axis];
        encoded.last[axis] = (uint32_t)(layout->lengths[axis] - 1);
        encoded.box[axis] = (uint16_t)layout->box[axis];
        encoded.lower[axis] = (int16_t)layout->lower[axis];
        encoded.upper[axis] = (int16_t)layout->upper[axis];
        encoded.steps[axis] = (uint8_t)layout->steps[axis];
    }
    *map = (kiln_tensor_map){{0}};
    memcpy(map, &encoded, sizeof encoded);
    return KILN_OK;
}

static host_map decode(const kiln_tensor_map *map) {
    host_map decoded;
    kiln_host_check_alignment(map, _Alignof(kiln_tensor_map));
    memcpy(&decoded, map, sizeof decoded);
    if (decoded.mark != MAP_MARK) {
        kiln_host_fault("a tensor map has not been encoded");
    }
    return decoded;
}

void kiln_prefetch_map(const kiln_tensor_map *map) {
    (void)decode(map);
}

static int count_taken(const host_map *map, int axis) {
    return (int)kiln_ceil_div(map->box[axis], map->steps[axis]);
}

static int64_t last_origin(const host_map *map, int axis) {
    return (int64_t)map->last[axis] + map->upper[axis];
}

static void aim_at_tap(map_piece *piece, const uint16_t *offsets) {
    const host_map *map = &piece->map;
    for (int axis = 1; axis < map->rank - 1; axis++) {
        piece->offsets[axis] = offsets[axis - 1];
        if (piece->offsets[axis] >> kiln_map_window_bits(map->rank - 2) != 0) {
            KILN_HOST_FAULT("a tap's offset of %d is too large", piece->offsets[axis]);
        }
        if (piece->at[axis] < map->lower[axis] || piece->at[axis] > last_origin(map, axis)) {
            KILN_HOST_FAULT("a window's origin of %" PRId64 " is outside the map's corners",
                            piece->at[axis]);
        }
    }
}

map_piece kiln_hopper_find_piece(const kiln_tensor_map *map, int rank, const int32_t *at,
                                 const uint16_t *offsets) {
    map_piece piece = {.map = decode(map), .rows = 1};
    if (rank != piece.map.rank || (offsets != NULL) != (piece.map.pixels != 0)) {
        kiln_host_fault("a copy and its map differ in rank, or in taking boxes or pixels");
    }
    if (at[0] % (KILN_MAP_ALIGNMENT / piece.map.element_bytes) != 0) {
        KILN_HOST_FAULT("a copy starts at element %d, no multiple of 16 bytes", at[0]);
    }
    piece.row_bytes = piece.map.box[0] * piece.map.element_bytes;
    for (int axis = 0; axis < rank; axis++) {
        piece.at[axis] = at[axis];
        piece.rows *= axis == 0 ? 1 : count_taken(&piece.map, axis);
    }
    if (offsets != NULL) {
        piece.rows = piece.map.pixels;
        aim_at_tap(&piece, offsets);
    }
    return piece;
}

static void move_to_next_window(map_piece *piece) {
    const host_map *map = &piece->map;
    for (int axis = 1; axis < map->rank; axis++) {
        piece->at[axis] += map->steps[axis];
        if (axis == map->rank - 1 || piece->at[axis] <= last_origin(map, axis)) {
            return;
        }
        piece->at[axis] = map->lower[axis];
    }
}

row_span kiln_hopper_find_row(map_piece *piece, int row) {
    const host_map *map = &piece->map;
    if (map->pixels != 0 && row > 0) {
        move_to_next_window(piece);
    }
    const int64_t first = kiln_max(piece->at[0], 0);
    const int64_t end = kiln_min(piece->at[0] + map->box[0], (int64_t)map->last[0] + 1);
    uint64_t offset = (uint64_t)first * map->element_bytes;
    for (int axis = 1; axis < map->rank; axis++) {
        int64_t place = piece->at[axis] + piece->offsets[axis];
        if (map->pixels == 0) {
            place += row % count_taken(map, axis) * map->steps[axis];
            row /= count_taken(map, axis);
        }
        if (place < 0 || place > map->last[axis] || first >= end) {
            return (row_span){0};
        }
        offset += (uint64_t)place * map->stride_bytes[axis];
    }
    return (row_span){
        .global = map->address + offset,
        .first = (size_t)(first - piece->at[0]) * map->element_bytes,
        .bytes = (size_t)(end - first) * map->element_bytes,
    };
}
