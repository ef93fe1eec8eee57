#include "bench/sweep/placement.h"

#include "bench/elements.h"
#include "bench/generate.h"

#include <kiln/device.h>
#include <kiln/measure.h>
#include <stdlib.h>
#include <string.h>

enum { ALIGNMENT = 256, DIGEST_MULTIPLE = 16, SPARSE_BYTES = 1 << 26, SPARSE_RATIO = 256 };

static size_t round_up(size_t value, size_t multiple) {
    return (value + multiple - 1) / multiple * multiple;
}

static size_t element_bytes(const bench_placement *placement) {
    return kiln_dtype_size(placement->tensor.dtype);
}

static size_t dense_bytes(const bench_placement *placement) {
    return (size_t)bench_stored_count(&placement->dense) * element_bytes(placement);
}

bench_placement bench_lay_out(const kiln_tensor *tensor, int64_t offset, int64_t guard_bytes) {
    bench_placement placement = {.tensor = *tensor, .dense = bench_dense(tensor)};
    const bool is_empty = bench_element_count(tensor) == 0;
    int64_t before = 0;
    int64_t after = is_empty ? 0 : 1;
    for (int axis = 0; axis < tensor->rank && !is_empty; axis++) {
        const int64_t reach = (tensor->lengths[axis] - 1) * tensor->strides[axis];
        *(reach < 0 ? &before : &after) += llabs(reach);
        placement.has_gaps |= reach != 0 && tensor->strides[axis] != placement.dense.strides[axis];
    }
    const size_t bytes = element_bytes(&placement);
    const size_t guard = (size_t)guard_bytes;
    placement.origin = round_up(guard + (size_t)before * bytes, ALIGNMENT) + (size_t)offset * bytes;
    const size_t end = placement.origin + (size_t)after * bytes + guard;
    placement.bytes = round_up(end > 0 ? end : 1, DIGEST_MULTIPLE);
    placement.pitch = round_up(placement.bytes, ALIGNMENT);
    placement.is_sparse =
        placement.bytes > SPARSE_BYTES && placement.bytes / SPARSE_RATIO > dense_bytes(&placement);
    return placement;
}

bool bench_place(bench_placement *placement, int64_t copies) {
    void *memory = NULL;
    BENCH_TRY(bench_ok(
        kiln_device_allocate(&memory, (size_t)(copies - 1) * placement->pitch + placement->bytes)));
    placement->memory = memory;
    return true;
}

void bench_unplace(bench_placement *placement) {
    (void)kiln_device_free(placement->memory);
    placement->memory = NULL;
}

void *bench_address(const bench_placement *placement, int64_t copy) {
    return placement->memory + (size_t)copy * placement->pitch + placement->origin;
}

typedef enum direction { TO_PLACED, TO_DENSE, POISON_PLACED } direction;

/* Moves the elements between `dense` and an image of the copy, which for a sparse operand is the
 * device's memory itself. */
static bool move_elements(const bench_placement *placement, char *image, char *dense,
                          direction way) {
    const int64_t bytes = (int64_t)element_bytes(placement);
    char poison[sizeof(int64_t)];
    memset(poison, BENCH_POISON, sizeof poison);
    BENCH_EACH(cursor, &placement->tensor) {
        char *placed = image + placement->origin + cursor.offset * bytes;
        char *own = way == POISON_PLACED
                        ? poison
                        : dense + bench_offset_in(&cursor, &placement->dense) * bytes;
        char *destination = way == TO_DENSE ? own : placed;
        const char *source = way == TO_DENSE ? placed : own;
        if (placement->is_sparse) {
            BENCH_TRY(bench_ok(kiln_device_copy(destination, source, (size_t)bytes)));
        } else {
            memcpy(destination, source, (size_t)bytes);
        }
    }
    return true;
}

static bool scatter(const bench_placement *placement, char *image, void *data) {
    if (data == NULL) {
        return move_elements(placement, image, NULL, POISON_PLACED);
    }
    return move_elements(placement, image, data, TO_PLACED) &&
           move_elements(placement, image, data, TO_DENSE);
}

bool bench_upload(const bench_placement *placement, void *data) {
    if (placement->is_sparse) {
        return scatter(placement, placement->memory, data);
    }
    if (data == NULL || !placement->has_gaps) {
        BENCH_TRY(bench_ok(kiln_device_fill(placement->memory, BENCH_POISON, placement->bytes)));
        return data == NULL || bench_ok(kiln_device_copy(bench_address(placement, 0), data,
                                                         dense_bytes(placement)));
    }
    char *image = bench_allocate(placement->bytes);
    BENCH_TRY(image != NULL);
    memset(image, BENCH_POISON, placement->bytes);
    const bool succeeded = scatter(placement, image, data) &&
                           bench_ok(kiln_device_copy(placement->memory, image, placement->bytes));
    free(image);
    return succeeded;
}

static bool is_poison(const char *bytes, size_t count) {
    return count == 0 ||
           ((unsigned char)bytes[0] == BENCH_POISON && memcmp(bytes, bytes + 1, count - 1) == 0);
}

/* Fills `image` with all of copy 0 but the elements, and `data` with those unless it is NULL. */
static bool split_copy(const bench_placement *placement, char *image, void *data) {
    if (placement->has_gaps) {
        return bench_ok(kiln_device_copy(image, placement->memory, placement->bytes)) &&
               move_elements(placement, image, data, TO_DENSE) && scatter(placement, image, NULL);
    }
    const size_t end = placement->origin + dense_bytes(placement);
    return bench_ok(kiln_device_copy(image, placement->memory, placement->origin)) &&
           bench_ok(kiln_device_copy(image + placement->origin, placement->memory + end,
                                     placement->bytes - end)) &&
           (data == NULL ||
            bench_ok(kiln_device_copy(data, bench_address(placement, 0), dense_bytes(placement))));
}

bool bench_download(const bench_placement *placement, void *data, bool *is_intact) {
    *is_intact = true;
    if (placement->is_sparse) {
        return move_elements(placement, placement->memory, data, TO_DENSE);
    }
    const size_t bytes = placement->bytes - (placement->has_gaps ? 0 : dense_bytes(placement));
    char *image = bench_allocate(bytes);
    const bool succeeded = image != NULL && split_copy(placement, image, data);
    *is_intact = succeeded && is_poison(image, bytes);
    free(image);
    return succeeded;
}

static bool digest_sparse(const bench_placement *placement, uint64_t *digest) {
    unsigned char *data = bench_allocate(dense_bytes(placement));
    const bool succeeded =
        data != NULL && move_elements(placement, placement->memory, (char *)data, TO_DENSE);
    for (size_t index = 0; succeeded && index < dense_bytes(placement); index++) {
        *digest = bench_random(*digest, data[index]);
    }
    free(data);
    return succeeded;
}

bool bench_digest(const bench_placement *placement, uint64_t *digest) {
    if (placement->is_sparse) {
        return digest_sparse(placement, digest);
    }
    uint64_t own = 0;
    BENCH_TRY(bench_ok(kiln_measure_digest(placement->memory, placement->bytes, &own)));
    *digest = bench_random(*digest, own);
    return true;
}

bool bench_replicate(const bench_placement *placement, int64_t copies) {
    for (int64_t copy = 1; copy < copies; copy++) {
        BENCH_TRY(bench_ok(kiln_device_copy(placement->memory + (size_t)copy * placement->pitch,
                                            placement->memory, placement->bytes)));
    }
    return true;
}
