#include "tests/support/batchnorm.h"

#include "batchnorm/problem.h"

const char *const both_layouts[2] = {"nchw", "nhwc"};

int64_t count_of(const bench_trial *trial, const char *name) {
    return bench_element_count(trial_tensor(trial, name));
}

void add_large_mean(bench_trial *trial, void *mean) {
    for (int64_t at = 0; at < count_of(trial, "x"); at++) {
        trial_set(trial, "x", at, trial_get(trial, "x", at) + *(const double *)mean);
    }
}

void make_constant(bench_trial *trial, void *unused) {
    (void)unused;
    for (int64_t at = 0; at < count_of(trial, "x"); at++) {
        trial_set(trial, "x", at, 54321.123);
    }
}

void set_samples(bench_trial *trial, int first_channel, int every, double value) {
    const kiln_tensor *x = trial_tensor(trial, "x");
    kiln_batchnorm_problem problem = {0};
    CHECK_OK(kiln_add_input(&problem.common, KILN_BN_X, "x", x));
    kiln_batchnorm_sort_axes(&problem, ~2U);
    for (int64_t channel = first_channel; channel < x->lengths[1]; channel += every) {
        for (int sample = 0; sample < KILN_BN_SAMPLES; sample++) {
            kiln_reference_store(trial->inputs[0], x->dtype,
                                 channel * x->strides[1] + problem.sample_offsets[sample], value);
        }
    }
}

void mislead_samples(bench_trial *trial, void *unused) {
    double mean = 1e4;
    (void)unused;
    add_large_mean(trial, &mean);
    set_samples(trial, 1, 3, 0);
}

void plant_nan(bench_trial *trial, void *unused) {
    (void)unused;
    trial_set(trial, "x", 35, NAN);
}

void expect_nan_in_one_channel(const bench_trial *trial, const bench_result *result, void *output) {
    for (int channel = 0; channel < 8; channel++) {
        CHECK_THAT((isnan(trial_get(trial, output, channel)) != 0) == (channel == 1),
                   "%s: channel %d", result->instance, channel);
    }
}

void expect_zeros(const bench_trial *trial, const bench_result *result, void *output) {
    for (int64_t at = 0; at < count_of(trial, output); at++) {
        CHECK_THAT(trial_get(trial, output, at) == 0, "%s: %s[%lld] is %g", result->instance,
                   (const char *)output, (long long)at, trial_get(trial, output, at));
    }
}

void check_hard_shapes(const char *verb) {
    for (int index = 0; index < 2; index++) {
        const char *layout = both_layouts[index];
        check_line(NULL, "%s --shape 1024,64,1,1 --layout %s", verb, layout);
        check_line(NULL, "%s --shape 769,2,1,1 --layout %s", verb, layout);
        check_line(NULL, "%s --shape 5,4,3,2 --layout %s --reduce-dims 0", verb, layout);
        check_line(NULL, "%s --shape 5,4,3,2 --layout %s --reduce-dims 0,1,2,3", verb, layout);
        for (int offset = 1; offset <= 7; offset++) {
            check_line(NULL, "%s --dtype f16 --shape 4,8,4,8 --layout %s --offset %d", verb, layout,
                       offset);
        }
        check_line(NULL, "%s --shape 6,16,4,8 --layout %s --dtype f16 --param-dtype f16", verb,
                   layout);
        check_line(NULL, "%s --shape 6,16,4,8 --layout %s --dtype bf16 --type scale=bf16", verb,
                   layout);
    }
    check_line(NULL, "%s --shape 4,8,5,7 --strides x=280,1,56,8", verb);
    check_line(NULL, "%s --shape 65536,1,1,1 --init integers", verb);
    check_line(NULL, "%s --shape 140000,1 --init integers", verb);
    check_line(NULL, "%s --shape 2,70000 --init integers --instance auto", verb);
    check_line(NULL, "%s --shape 4,0,3", verb);

    /* Offsets past 2^31 elements, in each walk. */
    for (int run = 32; run <= 33; run++) {
        char line[BENCH_LINE_BYTES] = "";
        append(line, "%s --dtype f16 --shape 2,8,%d --in-place", verb, run);
        append(line, " --strides x=2147483904,%d,1", run);
        if (strstr(verb, "bwd") != NULL) {
            append(line, " --strides dy=2147483904,%d,1", run);
        }
        check_line(NULL, "%s", line);
    }
}

static void append_shape(char *line, test_random *random, int rank, int64_t *lengths) {
    const bool has_own_axes = random_between(random, 0, 3) == 0;
    for (int axis = 0; axis < rank; axis++) {
        lengths[axis] = random_between(random, 1, has_own_axes ? 3 : 24 / rank);
    }
    const int64_t long_axis = random_between(random, 0, rank - 1);
    lengths[long_axis] *= random_between(random, 0, 2) > 0 ? 8 : 1;
    append(line, " --layout channels-%s", random_between(random, 0, 1) ? "first" : "last");
    append_list(line, "--shape ", lengths, rank);
    if (has_own_axes) {
        append_reduced_axes(line, random, rank);
    }
}

static void append_problem(char *line, test_random *random, bool is_backward) {
    static const char *const types[] = {"f16", "bf16", "f32", "f64"};
    static const char *const inits[] = {"integers", "uniform", "normal"};
    const char *const operands[] = {"x", is_backward ? "dy" : "y", "dx"};
    const int64_t type = random_between(random, 0, 3);
    const bool is_mixed = type < 2 && random_between(random, 0, 2) == 0;
    const bool is_in_place = (is_backward || !is_mixed) && random_between(random, 0, 3) == 0;
    const int rank = (int)random_between(random, 2, 5);
    int64_t lengths[KILN_MAX_RANK] = {0};
    append(line, " --dtype %s --init %s", types[type], inits[random_between(random, 0, 2)]);
    if (is_mixed) {
        append(line, " --type %s=f32", operands[1]);
    }
    append(line, " --activation %s", random_between(random, 0, 2) ? "identity" : "relu");
    append_shape(line, random, rank, lengths);
    for (int operand = 0; operand < 2 + is_backward - is_in_place; operand++) {
        if (random_between(random, 0, 4) == 0) {
            append_random_strides(line, random, operands[operand], lengths, rank);
        }
    }
    append(line, "%s", is_in_place ? " --in-place" : "");
    if (random_between(random, 0, 3) == 0) {
        append(line, " --offset %d", (int)random_between(random, 1, 9));
    }
}

void check_random_problems(const char *verb, int count, const char *const *variants) {
    const char *const *variant = variants;
    for (int seed = 0; seed < count; seed++) {
        test_random random = {.seed = (uint64_t)seed};
        char line[BENCH_LINE_BYTES] = "";
        append_problem(line, &random, strstr(verb, "bwd") != NULL);
        check_line(NULL, "%s%s %s --seed %d", verb, line, *variant, seed);
        variant = variant[1] != NULL ? variant + 1 : variants;
    }
}
