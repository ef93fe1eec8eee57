/* The reference is blocked for speed, so it is checked against the definition, written as it reads.
 * Its bounds must also be tight enough to show a fault. */
#include "bench/generate.h"
#include "tests/support/check.h"

#include <kiln/reference/conv.h>
#include <stdlib.h>

enum { BATCH = 2, HEIGHT = 5, WIDTH = 61, ROWS = 3, COLUMNS = 61, TAPS = 6 };

typedef struct example {
    kiln_conv_bwd_weight_desc desc;
    uint16_t *x, *dy;
    kiln_reference_value *dw;
} example;

static uint16_t *make_tensor(kiln_tensor *tensor, const int64_t lengths[4], bench_init init) {
    CHECK_OK(kiln_tensor_packed(tensor, KILN_F16, 4, lengths, KILN_CHANNELS_FIRST));
    const int64_t count = bench_element_count(tensor);
    uint16_t *data = bench_allocate((size_t)count * sizeof *data);
    bench_generate(data, KILN_F16, count, init, (uint64_t)count);
    return data;
}

static example run_reference(int64_t groups, int64_t channels, int64_t filters, bench_init init) {
    example made = {.desc = {.size = sizeof made.desc,
                             .strides = {2, 1},
                             .dilations = {1, 3},
                             .pads = {1, 2},
                             .pads_end = {1, 1},
                             .groups = groups}};
    made.x = make_tensor(&made.desc.x, (int64_t[]){BATCH, groups * channels, HEIGHT, WIDTH}, init);
    made.dy = make_tensor(&made.desc.dy, (int64_t[]){BATCH, groups * filters, ROWS, COLUMNS}, init);
    free(make_tensor(&made.desc.dw, (int64_t[]){groups * filters, channels, 3, 2}, BENCH_ZEROS));
    made.dw = bench_allocate((size_t)bench_element_count(&made.desc.dw) * sizeof *made.dw);
    const kiln_conv_bwd_weight_buffers buffers = {sizeof buffers, made.x, made.dy, made.dw, NULL};
    CHECK_OK(kiln_reference_conv_bwd_weight(&made.desc, &buffers));
    return made;
}

static void free_example(example *own) {
    free(own->x);
    free(own->dy);
    free(own->dw);
}

/* Element `index` of dw, from all positions but the first `skipped`. */
static double define(const example *own, int64_t index, int skipped) {
    const int64_t channels = own->desc.dw.lengths[1];
    const int64_t filters = own->desc.dw.lengths[0];
    const int64_t filter = index / TAPS / channels;
    const int64_t channel =
        filter / (filters / own->desc.groups) * channels + index / TAPS % channels;
    double sum = 0;
    for (int64_t position = skipped; position < (int64_t)BATCH * ROWS * COLUMNS; position++) {
        const int64_t sample = position / COLUMNS / ROWS;
        const int64_t row = position / COLUMNS % ROWS;
        const int64_t column = position % COLUMNS;
        const int64_t h = row * 2 - 1 + index % TAPS / 2;
        const int64_t w = column - 2 + index % 2 * 3;
        if (h >= 0 && h < HEIGHT && w >= 0 && w < WIDTH) {
            const int64_t plane = sample * own->desc.x.lengths[1] + channel;
            const int64_t line = (sample * filters + filter) * ROWS + row;
            sum += kiln_reference_from_f16(own->x[(plane * HEIGHT + h) * WIDTH + w]) *
                   kiln_reference_from_f16(own->dy[line * COLUMNS + column]);
        }
    }
    return sum;
}

static void test_definition(int64_t groups, int64_t channels, int64_t filters) {
    example own = run_reference(groups, channels, filters, BENCH_INTEGERS);
    int64_t wrong = 0;
    for (int64_t index = 0; index < bench_element_count(&own.desc.dw); index++) {
        wrong += own.dw[index].value != define(&own, index, 0) || own.dw[index].bound != 0;
    }
    CHECK_THAT(wrong == 0, "%d elements differ or have a bound", (int)wrong);
    free_example(&own);
}

static void test_a_dropped_position_shows(bench_init init) {
    example own = run_reference(1, 8, 8, init);
    int64_t changed = 0;
    int64_t caught = 0;
    for (int64_t index = 0; index < bench_element_count(&own.desc.dw); index++) {
        const double whole = define(&own, index, 0);
        const double faulty = define(&own, index, 1);
        CHECK(kiln_reference_error_share(own.dw[index], (float)whole, KILN_F32) <= 1);
        changed += faulty != whole;
        caught += kiln_reference_error_share(own.dw[index], faulty, KILN_F32) > 1;
    }
    CHECK_THAT(changed > 0 && caught > changed * 9 / 10, "only %d of %d show", (int)caught,
               (int)changed);
    free_example(&own);
}

int main(void) {
    test_definition(1, 50, 130); /* several tiles each way */
    test_definition(35, 1, 2);   /* several tiles of groups */
    test_definition(2, 40, 70);  /* several slices */
    test_a_dropped_position_shows(BENCH_NORMAL);
    test_a_dropped_position_shows(BENCH_UNIFORM);
    return test_status();
}
