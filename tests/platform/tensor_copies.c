/* The copy engine against plain index arithmetic, on random maps: boxes and pixels of every rank
 * and row width, over the tensor's edges, and the maps that it must refuse. Also the moves of
 * 8 x 8 matrices. */
#include "core/arithmetic.h"
#include "run.h"

extern const kiln_kernel load_kernel, turn_kernel;

enum { TRIALS = 96, MOST_HALVES = 1 << 17, MOST_BLOCKS = 3, OUTSIDE = -1 };

typedef enum copy_kind { BOX_LOAD, PIXEL_LOAD } copy_kind;

typedef struct trial {
    copy_args args;
    kiln_map_layout layout;
    size_t tensor_bytes;
} trial;

static test_random seeded = {.seed = 1};
static uint16_t tensor[MOST_HALVES], results[MOST_HALVES];

static int draw(int64_t least, int64_t most) {
    return (int)random_between(&seeded, least, most);
}

static int64_t count_origins(const kiln_map_layout *map, int axis) {
    return kiln_ceil_div((int64_t)map->lengths[axis] + map->upper[axis] - map->lower[axis],
                         map->steps[axis]);
}

static void draw_axis(trial *drawn, copy_kind kind, int axis) {
    kiln_map_layout *map = &drawn->layout;
    copy_args *args = &drawn->args;
    const int length = draw(2, map->rank > 3 ? 5 : 9);
    map->lengths[axis] = (uint64_t)length;
    map->stride_bytes[axis] = drawn->tensor_bytes;
    drawn->tensor_bytes *= (size_t)length;
    if (kind != PIXEL_LOAD) {
        map->steps[axis] = (uint32_t)draw(1, 3);
        map->box[axis] = (uint32_t)draw(1, 4 * map->steps[axis]);
        args->at[axis] = draw(-1, 1);
        args->rows *= (int)kiln_ceil_div(map->box[axis], map->steps[axis]);
    } else if (axis == map->rank - 1) {
        map->steps[axis] = 1;
        args->at[axis] = draw(0, length - 1);
    } else {
        map->steps[axis] = (uint32_t)draw(1, 3);
        map->lower[axis] = draw(-2, 1);
        map->upper[axis] = draw(kiln_max(-2, map->lower[axis] + 1 - length), 2);
        args->at[axis] =
            map->lower[axis] + draw(0, count_origins(map, axis) - 1) * (int)map->steps[axis];
        args->offsets[axis - 1] = (uint16_t)draw(0, 2);
    }
}

static trial draw_trial(copy_kind kind, int number) {
    trial drawn = {
        .args = {.rank = draw(kind == PIXEL_LOAD ? 3 : 2, KILN_MAP_MAX_RANK),
                 .rows = 1,
                 .row_bytes = 16 << number % 4,
                 .policy = number / 4 % 2,
                 .takes_pixels = kind == PIXEL_LOAD},
        .layout = {.has_words = draw(0, 1), .steps = {1}},
    };
    kiln_map_layout *map = &drawn.layout;
    const int element_bytes = kiln_map_element_bytes(map);
    map->rank = drawn.args.rank;
    map->box[0] = (uint32_t)(drawn.args.row_bytes / element_bytes);
    map->lengths[0] = (uint64_t)draw(map->box[0] / 2, 2 * map->box[0]);
    drawn.args.at[0] = draw(kind == BOX_LOAD ? -1 : 0, 1) * 16 / element_bytes;
    drawn.tensor_bytes = (size_t)kiln_round_up((int64_t)map->lengths[0] * element_bytes, 16) + 16;
    for (int axis = 1; axis < map->rank; axis++) {
        draw_axis(&drawn, kind, axis);
    }
    if (kind == PIXEL_LOAD) {
        drawn.args.rows = draw(1, 300);
        map->pixels = (uint32_t)drawn.args.rows;
    }
    return drawn;
}

/* Which 16 bits of the tensor are number `half` of the piece, or OUTSIDE. */
static int64_t find_in_tensor(const trial *drawn, int half) {
    const kiln_map_layout *map = &drawn->layout;
    const copy_args *args = &drawn->args;
    const int64_t element_bytes = kiln_map_element_bytes(map);
    int64_t byte = args->at[0] * element_bytes + 2 * half % args->row_bytes;
    bool is_inside = byte >= 0 && byte < (int64_t)map->lengths[0] * element_bytes;
    int64_t rest = 2 * half / args->row_bytes;
    for (int axis = 1; axis < map->rank; axis++) {
        const int64_t step = map->steps[axis];
        int64_t place = args->at[axis];
        if (!args->takes_pixels) {
            place += rest % kiln_ceil_div(map->box[axis], step) * step;
            rest /= kiln_ceil_div(map->box[axis], step);
        } else if (axis == map->rank - 1) {
            place += rest;
        } else {
            rest += (place - map->lower[axis]) / step;
            place =
                map->lower[axis] + rest % count_origins(map, axis) * step + args->offsets[axis - 1];
            rest /= count_origins(map, axis);
        }
        is_inside = is_inside && place >= 0 && place < (int64_t)map->lengths[axis];
        byte += place * (int64_t)map->stride_bytes[axis];
    }
    return is_inside ? byte / 2 : OUTSIDE;
}

static void check_load(copy_kind kind, int number) {
    trial drawn = draw_trial(kind, number);
    const int halves = drawn.args.rows * drawn.args.row_bytes / 2;
    const kiln_grid cluster = {.x = draw(1, MOST_BLOCKS)};
    for (size_t index = 0; index < drawn.tensor_bytes / 2; index++) {
        tensor[index] = (uint16_t)(index % 0xfff1 + 1);
    }
    memset(results, 0xff, sizeof results);
    void *source = upload(tensor, drawn.tensor_bytes);
    drawn.args.loaded = upload(results, sizeof results);
    CHECK_OK(kiln_platform_encode_map(&drawn.layout, source, &drawn.args.map));
    CHECK_OK(run(&load_kernel, cluster, cluster, &drawn.args));
    download(results, drawn.args.loaded, sizeof results);
    CHECK_OK(kiln_device_free(source));
    int wrong = 0;
    for (int index = 0; index < cluster.x * halves; index++) {
        const int64_t place = find_in_tensor(&drawn, index % halves);
        wrong += results[index] != (place == OUTSIDE ? 0 : tensor[place]);
    }
    CHECK_THAT(wrong == 0, "%d wrong in load %d of %s: rank %d, rows of %d bytes", wrong, number,
               kind == BOX_LOAD ? "a box" : "pixels", drawn.args.rank, drawn.args.row_bytes);
}

static void check_matrices(bool is_transposed) {
    uint16_t stored[MATRIX_ELEMENTS] = {0};
    uint16_t loaded[MATRIX_ELEMENTS] = {0};
    matrix_args args = {is_transposed, upload(stored, sizeof stored),
                        upload(loaded, sizeof loaded)};
    CHECK_OK(run(&turn_kernel, KILN_NO_CLUSTER, KILN_NO_CLUSTER, &args));
    download(stored, args.stored, sizeof stored);
    download(loaded, args.loaded, sizeof loaded);
    int wrong = 0;
    for (int index = 0; index < MATRIX_ELEMENTS; index++) {
        const int lane = index / 8 % 32;
        const int matrix = index / 256 * 4 + index % 8 / 2;
        const int row = lane / 4;
        const int column = lane % 4 * 2 + index % 2;
        const int element = is_transposed ? 8 * column + row : 8 * row + column;
        wrong += stored[index] != index || loaded[index] != 64 * matrix + element;
    }
    CHECK_THAT(wrong == 0, "%d wrong in %s matrices", wrong, is_transposed ? "turned" : "plain");
}

static bool is_nan(uint32_t bits) {
    return (bits & 0x7fffffff) > 0x7f800000;
}

static void check_rounding(void) {
    enum { COUNT = 12 };
    static const uint32_t cases[COUNT][2] = {
        {0x3f800fff, 0x3f800000}, {0x3f801001, 0x3f802000},
        {0xbf801001, 0xbf802000}, /* nearest */
        {0x3f801000, 0x3f800000}, {0x3f803000, 0x3f804000},
        {0x3fffffff, 0x40000000}, /* ties, a carry */
        {0x00011001, 0x00012000}, {0x80000000, 0x80000000},
        {0x7f7fffff, 0x7f800000}, /* the ends */
        {0xff800000, 0xff800000}, {0x7f800001, 0x7fffe000},
        {0xffffffff, 0x7fffe000}, /* any NaN will do */
    };
    uint32_t words[COUNT];
    for (int index = 0; index < COUNT; index++) {
        words[index] = cases[index][0];
    }
    void *source = upload(words, sizeof words);
    kiln_map_layout layout = lay_matrix_out(COUNT / 4, 16, COUNT / 4, true);
    layout.rounds_to_tf32 = true;
    copy_args args = {
        .rank = 2, .rows = COUNT / 4, .row_bytes = 16, .loaded = upload(words, sizeof words)};
    CHECK_OK(kiln_platform_encode_map(&layout, source, &args.map));
    CHECK_OK(run(&load_kernel, KILN_NO_CLUSTER, KILN_NO_CLUSTER, &args));
    download(words, args.loaded, sizeof words);
    CHECK_OK(kiln_device_free(source));
    for (int index = 0; index < COUNT; index++) {
        const uint32_t wanted = cases[index][1];
        CHECK_THAT(is_nan(wanted) ? is_nan(words[index] & 0xffffe000) : words[index] == wanted,
                   "%08x is loaded as %08x, not %08x", cases[index][0], words[index], wanted);
    }
}

#define CHECK_REFUSED(good, address, change)                                                       \
    do {                                                                                           \
        kiln_map_layout layout = good;                                                             \
        layout.change;                                                                             \
        CHECK_FAILS(kiln_platform_encode_map(&layout, address, &map), KILN_DEVICE_ERROR,           \
                    "tensor map");                                                                 \
    } while (0)

static void check_limits(void) {
    char *memory = upload(tensor, sizeof tensor);
    const kiln_map_layout box = lay_matrix_out(8, 128, 8, false);
    const kiln_map_layout pixels = {.rank = 4,
                                    .lengths = {8, 4, 4, 2},
                                    .stride_bytes = {0, 16, 64, 256},
                                    .box = {8},
                                    .steps = {1, 1, 1, 1},
                                    .pixels = 16};
    kiln_tensor_map map;
    CHECK_OK(kiln_platform_encode_map(&box, memory, &map));
    CHECK_OK(kiln_platform_encode_map(&pixels, memory, &map));
    CHECK_REFUSED(box, memory + 8, rank = 2);
    CHECK_REFUSED(box, memory, lengths[1] = 0);
    CHECK_REFUSED(box, memory, stride_bytes[1] = 136);
    CHECK_REFUSED(box, memory, stride_bytes[1] = KILN_MAP_MAX_STRIDE_BYTES + 1);
    CHECK_REFUSED(box, memory, box[0] = 4);
    CHECK_REFUSED(box, memory, box[1] = KILN_MAP_MAX_BOX + 1);
    CHECK_REFUSED(box, memory, steps[1] = KILN_MAP_MAX_STEP + 1);
    CHECK_REFUSED(pixels, memory, pixels = KILN_MAP_MAX_PIXELS + 1);
    CHECK_REFUSED(pixels, memory, lower[1] = -129);
    CHECK_REFUSED(pixels, memory, upper[2] = 128);
    CHECK_OK(kiln_device_free(memory));
}

int main(void) {
    if (most_cluster_blocks() <= 1) {
        return TEST_SKIPPED;
    }
    check_limits();
    check_rounding();
    for (int number = 0; number < TRIALS; number++) {
        check_load(BOX_LOAD, number);
        check_load(PIXEL_LOAD, number);
    }
    check_matrices(false);
    check_matrices(true);
    return test_status();
}
