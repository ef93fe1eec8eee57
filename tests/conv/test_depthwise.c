/* Seeded depthwise layers and small groups of the kinds that have kernels of their own, which
 * test_random.c seldom draws. An argument sets how many. */
#include "tests/support/check.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

typedef struct direction {
    const char *verb, *source, *result;
} direction;

static const direction directions[] = {
    {"conv-fwd", "x", "y"}, {"conv-bwd-data", "dy", "dx"}, {"conv-bwd-weight", "x", "dw"}};

static bool one_in(test_random *random, int64_t count) {
    return random_between(random, 1, count) == 1;
}

static void append_window(char *line, test_random *random, int axes, int64_t *lengths) {
    const int64_t side = one_in(random, 2) || axes == 3 ? 3 : 2 * random_between(random, 2, 3) + 1;
    const int64_t step = one_in(random, 3) ? 2 : 1;
    const bool is_square = !one_in(random, 4);
    int64_t windows[3];
    int64_t strides[3];
    int64_t dilations[3];
    int64_t pads[3];
    int64_t pads_end[3];
    for (int axis = 0; axis < axes; axis++) {
        windows[axis] = is_square ? side : random_between(random, 1, 18 / axes);
        strides[axis] = is_square ? step : random_between(random, 1, 4);
        dilations[axis] = one_in(random, 5) ? random_between(random, 2, 4) : 1;
        const int64_t reach = (windows[axis] - 1) * dilations[axis];
        pads[axis] = one_in(random, 2) ? reach / 2 : random_between(random, 0, reach + 2);
        pads_end[axis] = one_in(random, 2) ? pads[axis] : random_between(random, 0, reach + 2);
        const int64_t missing = reach + 1 - pads[axis] - pads_end[axis];
        lengths[axis] = (missing > 1 ? missing : 1) + random_between(random, 0, 60 / (axes * axes));
    }
    append_list(line, "--window ", windows, axes);
    append_list(line, "--stride ", strides, axes);
    append_list(line, "--dilation ", dilations, axes);
    append_list(line, "--pad ", pads, axes);
    append_list(line, "--pad-end ", pads_end, axes);
}

static int64_t draw_group(test_random *random) {
    static const int64_t widths[] = {1, 2, 4, 8, 16, 24, 40};
    return widths[random_between(random, 0, sizeof widths / sizeof *widths - 1)];
}

/* Most kernels want whole vectors of 8 channels. */
static int64_t draw_vector(test_random *random) {
    return one_in(random, 3) ? INT64_C(1) << random_between(random, 0, 2) : 8;
}

static void check_random_layer(long index) {
    static const char *const dtypes[] = {"f16", "bf16", "f32"};
    test_random random = {.seed = (uint64_t)index};
    const direction *way = &directions[index % 3];
    const bool is_channels_first = one_in(&random, 3);
    const int axes = one_in(&random, 4) ? (int)random_between(&random, 1, 3) : 2;
    const bool is_depthwise = is_channels_first || !one_in(&random, 3);
    const int64_t channels = is_depthwise ? 1 : draw_group(&random);
    const int64_t filters = !is_depthwise && one_in(&random, 4) ? 2 * channels : channels;
    const int64_t groups = random_between(&random, 1, 4) * (is_depthwise   ? draw_vector(&random)
                                                            : channels < 4 ? 4
                                                                           : 1);
    int64_t shape[5] = {random_between(&random, 1, 3), groups * channels};
    char line[BENCH_LINE_BYTES] = "";
    append(line, "%s --dtype %s", way->verb, dtypes[random_between(&random, 0, 2)]);
    append(line, " --layout channels-%s", is_channels_first ? "first" : "last");
    append(line, " --filters %" PRId64 " --groups %" PRId64, groups * filters, groups);
    append_window(line, &random, axes, shape + 2);
    append_list(line, "--shape ", shape, 2 + axes);
    append(line, " --offset %" PRId64, one_in(&random, 4) ? random_between(&random, 1, 7) : 0);
    check_line(NULL, "%s --init integers%s", line, one_in(&random, 4) ? " --accumulate" : "");
}

/* The source's first element is infinite, and its last is NaN. */
static void poison(bench_trial *trial, void *context) {
    const direction *way = context;
    trial_set(trial, way->source, 0, INFINITY);
    trial_set(trial, way->source, bench_element_count(trial_tensor(trial, way->source)) - 1, NAN);
}

/* They are in the first group and the last, so all between stay finite. */
static void count_poisoned(const bench_trial *trial, const bench_result *result, void *context) {
    const direction *way = context;
    const int64_t count = bench_element_count(trial_tensor(trial, way->result));
    int spoiled[4] = {0};
    for (int64_t index = 0; index < count; index++) {
        spoiled[4 * index / count] += !isfinite(trial_get(trial, way->result, index));
    }
    CHECK_THAT(spoiled[0] > 0 && spoiled[1] + spoiled[2] == 0 && spoiled[3] > 0,
               "%s spoils %d, %d, %d and %d results in each quarter", result->instance, spoiled[0],
               spoiled[1], spoiled[2], spoiled[3]);
}

static void test_non_finite_values_stay_in_their_sums(void) {
    static const char *const layers[] = {
        "--layout nhwc --shape 1,16,5,9 --filters 16 --groups 4 --window 3,3 --pad 1,1",
        "--layout nhwc --shape 1,32,5,5 --filters 32 --groups 4 --window 3,3 --dilation 1,2 --pad "
        "1,2",
        "--layout nhwc --shape 1,32,6,9 --filters 32 --groups 4 --window 3,3 --stride 2,2 --pad "
        "1,1",
        "--layout nhwc --shape 1,8,5,9 --filters 8 --groups 8 --window 3,3 --pad 1,1",
        "--layout nhwc --shape 1,8,9,19 --filters 8 --groups 8 --window 7,7 --pad 3,3",
        "--layout nhwc --shape 1,8,7,9 --filters 8 --groups 8 --window 5,5 --stride 2,2 --pad 2,2",
        "--layout nchw --shape 1,4,5,9 --filters 4 --groups 4 --window 3,3 --pad 1,1",
        "--layout nchw --shape 1,4,6,9 --filters 4 --groups 4 --window 3,3 --stride 2,2 --pad 1,1",
    };
    for (int index = 0; index < 3; index++) {
        const bench_hooks hooks = {poison, count_poisoned, (void *)&directions[index]};
        for (size_t layer = 0; layer < sizeof layers / sizeof *layers; layer++) {
            check_line(&hooks, "%s --dtype f16 %s", directions[index].verb, layers[layer]);
        }
    }
}

typedef struct infinite_tap {
    const direction *way;
    int window, stride;
    int runs;
} infinite_tap;

typedef enum meeting { MEETS_NOTHING, MEETS_PADDING, MEETS_A_SOURCE } meeting;

static void set_infinite_weight(bench_trial *trial, void *context) {
    (void)context;
    trial_set(trial, "w", 0, INFINITY);
}

/* What a result meets at the first tap, along one axis. */
static meeting meet(const infinite_tap *layer, int64_t target, int64_t sources) {
    const int64_t pad = layer->window / 2;
    if (layer->way == &directions[0]) {
        return target * layer->stride >= pad ? MEETS_A_SOURCE : MEETS_PADDING;
    }
    if ((target + pad) % layer->stride != 0) {
        return MEETS_NOTHING;
    }
    return (target + pad) / layer->stride < sources ? MEETS_A_SOURCE : MEETS_PADDING;
}

/* The images are square, and all else is ones. */
static void check_infinite_results(const bench_trial *trial, const bench_result *result,
                                   void *context) {
    infinite_tap *layer = context;
    layer->runs++;
    const kiln_tensor *target = trial_tensor(trial, layer->way->result);
    const int64_t side = target->lengths[2];
    const int64_t sources = trial_tensor(trial, layer->way->source)->lengths[2];
    int wrong = 0;
    for (int64_t index = 0; index < bench_element_count(target); index++) {
        const double value = trial_get(trial, layer->way->result, index);
        const meeting down =
            index / side < side ? meet(layer, index / side, sources) : MEETS_NOTHING;
        const meeting across = meet(layer, index % side, sources);
        const meeting both = down < across ? down : across;
        wrong += both == MEETS_A_SOURCE  ? value != INFINITY
                 : both == MEETS_PADDING ? isinf(value) != 0
                                         : !isfinite(value);
    }
    CHECK_THAT(wrong == 0, "%s has %d wrong results", result->instance, wrong);
}

/* Where it meets padding, a result may be NaN or finite, so the reference cannot judge. */
static void test_an_infinite_weight(const direction *way, const char *layout, int groups) {
    for (int index = 0; index < 6; index++) {
        infinite_tap layer = {way, 3 + index / 2 * 2, 1 + index % 2, 0};
        run_line(
            &(bench_hooks){set_infinite_weight, check_infinite_results, &layer},
            "%s --dtype f16 --layout %s --shape 1,16,8,8 --filters 16 --groups %d --window %d,%d "
            "--stride %d,%d --pad %d,%d --init ones",
            way->verb, layout, groups, layer.window, layer.window, layer.stride, layer.stride,
            layer.window / 2, layer.window / 2);
        CHECK(layer.runs > 0);
    }
}

int main(int count, char **arguments) {
    const long usual = is_host_platform() ? 60 : 600;
    const long layers = count > 1 ? strtol(arguments[1], NULL, 10) : usual;
    for (long index = 0; index < layers; index++) {
        check_random_layer(index);
    }
    test_non_finite_values_stay_in_their_sums();
    for (int index = 0; index < 2; index++) {
        test_an_infinite_weight(&directions[index], "nhwc", 16);
        test_an_infinite_weight(&directions[index], "nhwc", 2);
        test_an_infinite_weight(&directions[index], "nchw", 16);
    }
    return test_status();
}
