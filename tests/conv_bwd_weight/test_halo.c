/* The edges of the halo kernels that their tile tests do not reach, and when they are chosen. */
#include "tests/support/check.h"

#include <kiln/conv.h>

#define COUNT(array) (sizeof(array) / sizeof *(array))

static const char *const grouped_lines[] = {
    /* Channel multipliers, and more channels than filters in a group. */
    "nhwc --shape 2,16,5,9 --filters 32 --groups 16 --window 3,3 --pad 1,1",
    "nhwc --shape 1,10,5,9 --filters 30 --groups 10 --window 3,3 --stride 2,2",
    "nhwc --shape 1,32,5,9 --filters 8 --groups 8 --window 3,3",
    /* Groups that straddle columns, and more jobs in a bundle than a block has workers. */
    "nhwc --shape 1,27,4,8 --filters 27 --groups 9 --window 3,3 --pad 1,1",
    "nhwc --shape 1,64,3,4 --filters 64 --groups 2 --window 3,3 --pad 1,1",
    /* Several slabs, the last one short, copied in units of 16, 4 and 2 bytes. */
    "nhwc --shape 1,152,3,7 --filters 152 --groups 152 --window 3,3 --pad 1,1",
    "nhwc --shape 1,138,3,7 --filters 138 --groups 138 --window 3,3 --pad 1,1",
    "nhwc --shape 1,137,3,7 --filters 137 --groups 137 --window 3,3 --pad 1,1",
    "nhwc --shape 1,16,4,7 --filters 16 --groups 16 --window 3,3 --offset 1",
    /* Phases of unequal length; a dilation that has none; a slide over a dilated stride. */
    "nhwc --shape 1,8,13,23 --filters 8 --groups 8 --window 3,3 --dilation 2,3 --pad 2,3",
    "nwc --shape 1,8,300 --filters 8 --groups 8 --window 3 --dilation 128 --pad 256 --pad-end 0",
    "nhwc --shape 1,8,9,9 --filters 8 --groups 8 --window 3,3 --dilation 4,3",
    "nhwc --shape 1,8,9,31 --filters 8 --groups 8 --window 2,3 --dilation 1,2 --stride 3,2",
    /* Windows wider than the image, pads wider than the window, and a width of one. */
    "nhwc --shape 3,8,3,3 --filters 8 --groups 8 --window 7,7 --pad 3,3",
    "nhwc --shape 1,8,2,2 --filters 8 --groups 4 --window 2,3 --pad 4,9 --pad-end 3,0",
    "nhwc --shape 2,8,40,1 --filters 8 --groups 8 --window 5,1 --pad 2,0",
    /* A slice of wider tensors, and parts that get no tile. */
    "nhwc --shape 2,8,4,5 --filters 8 --groups 8 --window 3,3 --strides x=800,1,160,24",
    "ndhwc --shape 1,8,3,4,5 --filters 8 --groups 8 --window 3,3,3 --pad 1,1,1 --split-k 5",
    /* Enough tiles to go round the stages. */
    "nhwc --shape 9,8,33,29 --filters 8 --groups 8 --window 1,3 --split-k 1",
};

static const char *const stem_lines[] = {
    /* Rows in units of 16, 4 and 2 bytes, which the pad makes start inside a unit. */
    "nhwc --shape 2,3,9,40 --filters 16 --window 7,7 --stride 2,2 --pad 3,3",
    "nhwc --shape 2,3,9,38 --filters 18 --window 3,3 --stride 2,2 --pad 1,1",
    "nhwc --shape 2,3,9,37 --filters 17 --window 3,3 --stride 2,2 --pad 0,5",
    "nhwc --shape 1,4,6,8 --filters 8 --window 3,3 --offset 3",
    /* A window that takes several passes, and a stride past the window. */
    "nhwc --shape 6,3,13,16 --filters 8 --window 12,12",
    "nwc --shape 2,1,203 --filters 136 --window 3 --stride 5",
    "ndhwc --shape 1,1,5,1,1 --filters 8 --window 3,1,1 --pad 1,0,0",
    "nhwc --shape 5,1,40,48 --filters 8 --window 2,2 --split-k 1",
    /* Long rows for few threads, each of which has hundreds of copies in flight. */
    "nhwc --shape 3,8,16,2 --filters 18 --window 7,1 --stride 3,1 --pad 1,0 --strides x=20,1,4,10",
};

/* Four images of these do not fit a stage of stem_interleaved. */
static const char *const patch_lines[] = {
    "nhwc --shape 1,3,16,32 --filters 8 --window 16,16 --stride 16,16",
};

static bool has_instance(const char *words) {
    const kiln_operation *operation = kiln_conv_bwd_weight_operation();
    for (size_t index = 0; index < kiln_instance_count(operation); index++) {
        if (strstr(kiln_instance_name(operation, index), words) != NULL) {
            return true;
        }
    }
    return false;
}

/* On the host, the types take turns. */
static void test_lines(const char *kernel, const char *const *lines, size_t count) {
    static const char *const dtypes[] = {"f16", "bf16", "f32"};
    const size_t dtype_count = strcmp(kernel, "stem") == 0 ? 2 : 3;
    for (size_t index = 0; index < count * (is_host_platform() ? 1 : dtype_count); index++) {
        const char *dtype = dtypes[(index / count + index % count) % dtype_count];
        check_line(NULL, "conv-bwd-weight --dtype %s --layout %s --init integers --instance *_%s_*",
                   dtype, lines[index % count], kernel);
    }
}

/* What the matrix cores compute across groups is dropped, not multiplied by zero. */
static void spoil_channel_3(bench_trial *trial, void *context) {
    (void)context;
    const kiln_tensor *x = trial_tensor(trial, "x");
    const int64_t plane = x->lengths[2] * x->lengths[3];
    for (int64_t index = 0; index < plane; index++) {
        trial_set(trial, "x", 3 * plane + index, NAN);
    }
}

static void test_nan_stays_in_its_group(void) {
    const bench_hooks hooks = {.edit_inputs = spoil_channel_3};
    check_line(&hooks, "conv-bwd-weight --dtype f16 --layout nhwc --shape 1,16,6,6 --filters 16 "
                       "--groups 16 --window 3,3 --init integers --instance *_grouped_*");
}

typedef struct layer {
    const char *kernel; /* that should be chosen for it */
    kiln_dtype dtype;
    int64_t channels, filters, groups, window;
} layer;

/* Those with one filter a channel have kernels of their own on some chips. */
static const layer layers[] = {
    {"grouped", KILN_F16, 96, 192, 96, 3},  {"grouped", KILN_BF16, 96, 192, 96, 7},
    {"grouped", KILN_F16, 128, 128, 32, 3}, {"grouped", KILN_F32, 96, 192, 96, 5},
    {"stem", KILN_F16, 3, 64, 1, 9},
};

static kiln_conv_bwd_weight_desc describe(const layer *own, int64_t batch, int64_t outputs) {
    const int64_t inputs = outputs + own->window - 1;
    const int64_t x[] = {batch, own->channels, inputs, inputs};
    const int64_t dy[] = {batch, own->filters, outputs, outputs};
    const int64_t dw[] = {own->filters, own->channels / own->groups, own->window, own->window};
    kiln_conv_bwd_weight_desc desc = {
        .size = sizeof desc, .strides = {1, 1}, .groups = own->groups};
    CHECK_OK(kiln_tensor_packed(&desc.x, own->dtype, 4, x, KILN_CHANNELS_LAST));
    CHECK_OK(kiln_tensor_packed(&desc.dy, own->dtype, 4, dy, KILN_CHANNELS_LAST));
    CHECK_OK(kiln_tensor_packed(&desc.dw, KILN_F32, 4, dw, KILN_CHANNELS_LAST));
    return desc;
}

static kiln_plan_info plan_large(const layer *own, const kiln_plan_options *options) {
    const kiln_conv_bwd_weight_desc desc = describe(own, 32, 56);
    kiln_plan *plan = NULL;
    kiln_plan_info info = {.size = sizeof info, .instance = ""};
    CHECK_OK(kiln_conv_bwd_weight_plan(&desc, options, &plan));
    CHECK_OK(kiln_plan_get_info(plan, &info));
    kiln_plan_destroy(plan);
    return info;
}

enum { BUFFER_BYTES = 1 << 17 }; /* holds any operand of those layers with 8 x 8 outputs */

/* x and dy are the same data, `offset` bytes into their buffer. */
static void run_at(const kiln_plan *plan, size_t offset, void *dw) {
    static uint16_t data[BUFFER_BYTES / 2];
    test_random random = {.seed = 1};
    for (size_t index = 0; index < COUNT(data); index++) {
        data[index] = (uint16_t)random_between(&random, 0x3800, 0x3fff); /* finite in every type */
    }
    const size_t workspace_bytes = kiln_plan_workspace_bytes(plan);
    void *memory = NULL;
    CHECK_OK(kiln_device_allocate(&memory, (size_t)3 * BUFFER_BYTES + workspace_bytes));
    char *inputs = (char *)memory + BUFFER_BYTES + offset;
    const kiln_conv_bwd_weight_buffers buffers = {sizeof buffers, inputs, inputs, memory, NULL};
    CHECK_OK(kiln_device_fill(memory, 0, BUFFER_BYTES));
    CHECK_OK(kiln_device_copy(inputs, data, BUFFER_BYTES));
    CHECK_OK(kiln_conv_bwd_weight_run(plan, &buffers, (char *)memory + (size_t)3 * BUFFER_BYTES,
                                      workspace_bytes, NULL));
    CHECK_OK(kiln_device_copy(dw, memory, BUFFER_BYTES));
    CHECK_OK(kiln_device_free(memory));
}

/* A plan made for aligned buffers takes others too, and gives the same bits. */
static void test_any_alignment(const layer *own, const char *instance) {
    static uint32_t aligned[BUFFER_BYTES / 4];
    static uint32_t shifted[BUFFER_BYTES / 4];
    const kiln_conv_bwd_weight_desc desc = describe(own, 1, 8);
    const kiln_plan_options options = {.size = sizeof options, .instance = instance};
    kiln_plan *plan = NULL;
    CHECK_OK(kiln_conv_bwd_weight_plan(&desc, &options, &plan));
    run_at(plan, 0, aligned);
    for (size_t offset = kiln_dtype_size(own->dtype); offset <= 4; offset *= 2) {
        run_at(plan, offset, shifted);
        CHECK_THAT(aligned[0] != 0 && memcmp(aligned, shifted, BUFFER_BYTES) == 0,
                   "%s differs %zu bytes off", instance, offset);
    }
    kiln_plan_destroy(plan);
}

/* Narrow copies give right results too, so only the estimate shows that wide ones are in use. */
static const char *test_choice(const layer *own) {
    const kiln_plan_info chosen = plan_large(own, NULL);
    CHECK_THAT(strstr(chosen.instance, own->kernel) != NULL, "%d groups went to %s, not to %s",
               (int)own->groups, chosen.instance, own->kernel);
    const kiln_plan_options options = {
        .size = sizeof options, .instance = chosen.instance, .alignment = 4};
    CHECK(plan_large(own, &options).estimated_microseconds > chosen.estimated_microseconds);
    return chosen.instance;
}

int main(void) {
    test_lines("grouped", grouped_lines, COUNT(grouped_lines));
    test_nan_stays_in_its_group();
    if (has_instance("stem")) { /* it needs matrix cores */
        test_lines("stem", stem_lines, COUNT(stem_lines));
    }
    if (has_instance("stem_f16")) {
        test_lines("stem", patch_lines, COUNT(patch_lines));
    }
    for (size_t index = 0; index < COUNT(layers); index++) {
        if (has_instance(layers[index].kernel)) {
            test_any_alignment(&layers[index], test_choice(&layers[index]));
        }
    }
    return test_status();
}
