/* Seeded random problems in each direction, plain and fused, on every applicable instance. An
 * argument sets how many. */
#include "tests/support/check.h"

#include <inttypes.h>
#include <stdlib.h>

enum { MOST_AXES = 3, MOST_RANK = 2 + MOST_AXES };

typedef struct tensors {
    int rank;
    int64_t x[MOST_RANK], y[MOST_RANK], w[MOST_RANK];
} tensors;

typedef struct direction {
    const char *verb;
    const char *names[3]; /* of the tensors above, or their gradients */
    const char *result;
    bool splits; /* whether every problem's sums can be split */
} direction;

static const direction directions[] = {
    {"conv-fwd", {"x", "y", "w"}, "y", false},
    {"conv-bwd-data", {"dx", "dy", "w"}, "dx", false},
    {"conv-bwd-weight", {"x", "dy", "dw"}, "dw", true},
};

static bool one_in(test_random *random, int64_t count) {
    return random_between(random, 1, count) == 1;
}

/* Whole vectors as often as not, since the fastest instances want those. */
static int64_t draw_channels(test_random *random) {
    return one_in(random, 2) ? 8 * random_between(random, 1, 4) : random_between(random, 1, 12);
}

static void append_channels(char *line, test_random *random, tensors *lengths) {
    int64_t groups = 1;
    int64_t channels = draw_channels(random);
    int64_t filters = draw_channels(random);
    if (one_in(random, 3)) {
        groups = draw_channels(random);
        channels = INT64_C(1) << random_between(random, 0, groups > 8 ? 1 : 3);
        filters = one_in(random, 3) ? random_between(random, 1, 3) : channels;
    }
    lengths->x[0] = lengths->y[0] = random_between(random, 1, 3);
    lengths->x[1] = groups * channels;
    lengths->y[1] = lengths->w[0] = groups * filters;
    lengths->w[1] = channels;
    append(line, " --filters %" PRId64 " --groups %" PRId64, groups * filters, groups);
}

static void append_window(char *line, test_random *random, tensors *lengths) {
    const int axes = lengths->rank - 2;
    const bool is_usual = one_in(random, 3); /* 3 taps and a pad of 1 along each axis */
    int64_t strides[MOST_AXES];
    int64_t dilations[MOST_AXES];
    int64_t pads[MOST_AXES];
    int64_t pads_end[MOST_AXES];
    for (int axis = 0; axis < axes; axis++) {
        const int64_t window = is_usual ? 3 : random_between(random, 1, 6 - axes);
        strides[axis] = one_in(random, 3) ? random_between(random, 2, 3) : 1;
        dilations[axis] = !is_usual && one_in(random, 3) ? random_between(random, 2, 3) : 1;
        pads[axis] = is_usual ? 1 : random_between(random, 0, 3);
        pads_end[axis] = !is_usual && one_in(random, 2) ? random_between(random, 0, 3) : pads[axis];
        const int64_t missing = (window - 1) * dilations[axis] + 1 - pads[axis] - pads_end[axis];
        const int64_t input =
            (missing > 1 ? missing : 1) + random_between(random, 0, 40 / (axes * axes));
        lengths->x[2 + axis] = input;
        lengths->y[2 + axis] = (input - missing) / strides[axis] + 1;
        lengths->w[2 + axis] = window;
    }
    append_list(line, "--window ", lengths->w + 2, axes);
    append_list(line, "--stride ", strides, axes);
    append_list(line, "--dilation ", dilations, axes);
    append_list(line, "--pad ", pads, axes);
    append_list(line, "--pad-end ", pads_end, axes);
}

static void append_layouts(char *line, test_random *random, const direction *way,
                           const tensors *lengths) {
    static const char *const layouts[][MOST_AXES] = {{"nwc", "nhwc", "ndhwc"},
                                                     {"ncw", "nchw", "ncdhw"}};
    const int64_t *const operands[] = {lengths->x, lengths->y, lengths->w};
    append_list(line, "--shape ", lengths->x, lengths->rank);
    append(line, " --layout %s", layouts[one_in(random, 4)][lengths->rank - 3]);
    for (int index = 0; index < 3; index++) {
        if (one_in(random, 6)) {
            append_random_strides(line, random, way->names[index], operands[index], lengths->rank);
        }
    }
}

/* Some fusions need workspace, so they get no limit. */
static void append_options(char *line, test_random *random, const direction *way, bool is_fused) {
    static const char *const dtypes[] = {"f16", "bf16", "f32"};
    append(line, " --dtype %s", dtypes[random_between(random, 0, 2)]);
    append(line, " --init %s", one_in(random, 4) ? "normal" : "integers");
    if (one_in(random, 4)) {
        append(line, " --type %s=f32", way->result);
    }
    append(line, "%s", one_in(random, 2) ? " --math tf32" : "");
    append(line, "%s", one_in(random, 4) ? " --accumulate" : "");
    if (one_in(random, 8)) {
        append(line, " --offset %" PRId64, random_between(random, 1, 7));
    }
    if (way->splits && one_in(random, 4)) {
        append(line, " --split-k %" PRId64, random_between(random, 1, 5));
    } else if (!is_fused && one_in(random, 6)) {
        append(line, " --workspace-limit %" PRId64, random_between(random, 0, 20000));
    }
}

/* Functions whose inputs have these names. The last two have further outputs. */
static const struct {
    const char *name, *per_channel, *whole;
} functions[] = {
    {"relu", NULL, NULL},
    {"scale --set alpha=-0.5", NULL, NULL},
    {"bias_relu", "bias", NULL},
    {"bias_silu", "bias", NULL},
    {"bias_add_relu", "bias", "residual"},
    {"multiply", NULL, "b"},
    {"sum_and_difference", NULL, "b"},
    {"mask_sums --channel-sum total,moment", "center", "input"},
};

static void append_after(char *line, test_random *random, char *per_channel, const int64_t *result,
                         int rank) {
    const int64_t index = random_between(random, 0, sizeof functions / sizeof *functions - 1);
    const char *whole = functions[index].whole;
    append(line, " --after %s", functions[index].name);
    if (functions[index].per_channel != NULL && !one_in(random, 8)) {
        append(per_channel, ",%s", functions[index].per_channel);
        if (one_in(random, 3)) {
            append(line, " --type %s=bf16", functions[index].per_channel);
        }
    }
    if (whole != NULL && one_in(random, 4)) {
        append_random_strides(line, random, whole, result, rank);
    } else if (whole != NULL && strstr(line, "--accumulate") == NULL && one_in(random, 3)) {
        append(line, " --in-place %s", whole);
    }
}

static void append_fusion(char *line, test_random *random, int way, const tensors *lengths) {
    static const char *const seconds[] = {"w", "w", "dy"};
    const int64_t *const results[] = {lengths->y, lengths->x, lengths->w};
    char per_channel[BENCH_LINE_BYTES] = "";
    const int64_t parts = random_between(random, 1, 7);
    if ((parts & 1) != 0) {
        append_after(line, random, per_channel, results[way], lengths->rank);
    }
    if ((parts & 2) != 0) {
        append(line, " --statistics");
    }
    if ((parts & 4) != 0) {
        append(line, " --before affine_relu");
        append(per_channel, ",shift%s", one_in(random, 4) ? "" : ",scale");
        if (one_in(random, 3)) {
            append(line, " --before %s=hardswish", seconds[way]);
        }
    }
    if (per_channel[0] != '\0') {
        append(line, " --per-channel %s", per_channel + 1);
    }
}

int main(int count, char **arguments) {
    const long usual = is_host_platform() ? 30 : 300;
    const long problems = count > 1 ? strtol(arguments[1], NULL, 10) : usual;
    for (long index = 0; index < 6 * problems; index++) {
        const direction *way = &directions[index % 3];
        test_random random = {.seed = (uint64_t)index};
        char line[BENCH_LINE_BYTES] = "";
        append(line, "%s", way->verb);
        tensors lengths = {.rank = (int)random_between(&random, 3, MOST_RANK)};
        append_channels(line, &random, &lengths);
        append_window(line, &random, &lengths);
        append_layouts(line, &random, way, &lengths);
        const bool is_fused = index >= 3 * problems;
        append_options(line, &random, way, is_fused);
        if (is_fused) {
            append_fusion(line, &random, (int)(index % 3), &lengths);
        }
        check_line(NULL, "%s", line);
    }
    return test_status();
}
