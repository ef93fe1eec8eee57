/* Wrong descriptors and calls get a status and a message with the cause, and nothing is written. */
#include "tests/support/check.h"

#include <kiln/kiln.h>
#include <kiln/measure.h>

enum { SAMPLES = 4096, CHANNELS = 8, ELEMENTS = SAMPLES * CHANNELS, WORKSPACE_BYTES = 1 << 20 };

typedef struct memory {
    float x[ELEMENTS + 4], dy[2 * ELEMENTS], dx[ELEMENTS];
    float scale[CHANNELS], mean[CHANNELS], inv_std[CHANNELS], dscale[CHANNELS], dbias[CHANNELS];
    char workspace[WORKSPACE_BYTES];
} memory;

static kiln_batchnorm_bwd_desc good_desc(void) {
    const int64_t shape[] = {SAMPLES, CHANNELS};
    kiln_batchnorm_bwd_desc desc = {.size = sizeof desc};
    CHECK_OK(kiln_tensor_packed(&desc.x, KILN_F32, 2, shape, KILN_CHANNELS_FIRST));
    CHECK_OK(kiln_tensor_packed(&desc.scale, KILN_F32, 1, &shape[1], KILN_CHANNELS_FIRST));
    desc.dy = desc.dx = desc.x;
    desc.mean = desc.inv_std = desc.dscale = desc.dbias = desc.scale;
    return desc;
}

static kiln_batchnorm_bwd_buffers good_buffers(memory *device) {
    return (kiln_batchnorm_bwd_buffers){
        .size = sizeof(kiln_batchnorm_bwd_buffers),
        .x = device->x,
        .dy = device->dy,
        .scale = device->scale,
        .mean = device->mean,
        .inv_std = device->inv_std,
        .dx = device->dx,
        .dscale = device->dscale,
        .dbias = device->dbias,
    };
}

#define CHECK_PLAN_FAILS(change, status, words)                                                    \
    do {                                                                                           \
        kiln_batchnorm_bwd_desc desc = good_desc();                                                \
        kiln_plan_options options = {.size = sizeof options};                                      \
        kiln_plan *plan = (kiln_plan *)&desc;                                                      \
        change;                                                                                    \
        CHECK_FAILS(kiln_batchnorm_bwd_plan(&desc, &options, &plan), status, words);               \
        CHECK(plan == NULL);                                                                       \
    } while (0)

#define CHECK_INVALID(change, words) CHECK_PLAN_FAILS(change, KILN_INVALID_ARGUMENT, words)

static void test_descriptors(void) {
    CHECK_INVALID(desc.size = 0, "desc.size is 0");
    CHECK_INVALID(desc.size = offsetof(kiln_batchnorm_bwd_desc, bias), "desc.size is");
    CHECK_INVALID(desc.reduce_axes = 1 << 4, "names axis 4, but x has rank 2");
    CHECK_INVALID(desc.reduce_axes = 2, "scale.lengths[0] is 8");
    CHECK_INVALID(desc.dy.lengths[0] = 5, "dy.lengths[0] is 5, but x has 4096");
    CHECK_INVALID(desc.dbias.rank = 0, "dbias.rank is 0");
    CHECK_INVALID(desc.x.rank = 6, "x.rank is 6");
    CHECK_INVALID(desc.x.rank = -1, "x.rank is -1");
    CHECK_INVALID(desc.x.lengths[1] = -8, "x.lengths[1] is -8");
    CHECK_INVALID(desc.x.lengths[1] = INT64_MAX, "overflows");
    CHECK_INVALID(desc.dy.strides[0] = INT64_MIN, "dy.strides[0]");
    CHECK_INVALID(desc.dx.strides[0] = 7, "dx overlaps itself: strides[0] is 7");
    CHECK_INVALID(desc.dscale.strides[0] = 0, "dscale overlaps itself");
    CHECK_INVALID(desc.mean.dtype = KILN_NO_DTYPE, "mean.dtype is 0");
    CHECK_INVALID(desc.x.dtype = KILN_I32, "x.dtype is i32");
    CHECK_INVALID(desc.scale.dtype = KILN_F16, "scale.dtype is f16; with f32 x");
    CHECK_INVALID(desc.x.dtype = desc.dx.dtype = KILN_F16, "dx.dtype is f16; it must be dy's");
    CHECK_INVALID(desc.stats = (kiln_batchnorm_stats)7, "stats is 7");
    CHECK_INVALID(desc.activation = KILN_BATCHNORM_RELU, "bias.dtype is 0");
    CHECK_INVALID((desc.batch = KILN_BATCHNORM_ACROSS_DEVICES, desc.stats = KILN_STATS_RECOMPUTE),
                  "only part of the batch");
    CHECK_INVALID(CHECK_OK(kiln_function_find("add", &desc.function)), "add, which has 2 input");
    CHECK_INVALID((desc.activation = KILN_BATCHNORM_RELU, desc.function = kiln_function_at(0)),
                  "set only one");
    CHECK_INVALID((desc.residual = desc.x, desc.residual.lengths[0] = 5),
                  "residual.lengths[0] is 5");
    CHECK_INVALID((desc.stats = KILN_STATS_RECOMPUTE, desc.epsilon = 1e-60), "epsilon is 1e-60,");
    CHECK_INVALID(desc.epsilon = -1, "epsilon is -1");
    CHECK_INVALID(desc.epsilon = NAN, "epsilon is nan");
}

static void test_options(void) {
    CHECK_INVALID(options.size = 1, "options.size is 1");
    CHECK_INVALID(options.instance = "nothing", "\"nothing\"");
    CHECK_INVALID(options.split = -2, "options.split is -2");
    CHECK_INVALID(options.alignment = 12, "options.alignment is 12");
    CHECK_PLAN_FAILS(options.split = 1 << 20, KILN_UNSUPPORTED, "options.split is 1048576");
    CHECK_PLAN_FAILS(options.instance = "batchnorm_bwd_general_f16_b256", KILN_UNSUPPORTED,
                     "it is for f16/f16, not f32/f32");
}

static void test_struct_growth(void) {
    kiln_plan *plan = NULL;
    struct {
        kiln_batchnorm_bwd_desc known;
        int64_t later;
    } grown = {good_desc(), 1};
    grown.known.size = sizeof grown;
    CHECK_FAILS(kiln_batchnorm_bwd_plan(&grown.known, NULL, &plan), KILN_UNSUPPORTED,
                "later release");
    CHECK_FAILS(kiln_batchnorm_bwd_plan(NULL, NULL, &plan), KILN_INVALID_ARGUMENT, "desc is NULL");
    CHECK_FAILS(kiln_batchnorm_bwd_plan(&grown.known, NULL, NULL), KILN_INVALID_ARGUMENT,
                "plan is NULL");
    grown.later = 0;
    CHECK_OK(kiln_batchnorm_bwd_plan(&grown.known, NULL, &plan));
    kiln_plan_destroy(plan);

    /* The first release's descriptor ended here, and none was shorter. */
    grown.known.size = offsetof(kiln_batchnorm_bwd_desc, function);
    grown.known.residual.dtype = KILN_I32;
    CHECK_OK(kiln_batchnorm_bwd_plan(&grown.known, NULL, &plan));
    kiln_plan_destroy(plan);
}

/* The arguments of a run, for a test to spoil one. */
typedef struct call {
    kiln_batchnorm_bwd_buffers buffers;
    char *workspace;
    size_t bytes;
} call;

#define CHECK_RUN_FAILS(change, words)                                                             \
    do {                                                                                           \
        call own = {good_buffers(device), device->workspace, WORKSPACE_BYTES};                     \
        change;                                                                                    \
        CHECK_FAILS(kiln_batchnorm_bwd_run(plan, &own.buffers, own.workspace, own.bytes, NULL),    \
                    KILN_INVALID_ARGUMENT, words);                                                 \
    } while (0)

static void test_runs(memory *device) {
    const kiln_batchnorm_bwd_desc desc = good_desc();
    const kiln_plan_options options = {.size = sizeof options,
                                       .instance = "batchnorm_bwd_multi_pass_f32_rows_b256"};
    kiln_plan *plan = NULL;
    uint64_t before = 0;
    uint64_t after = 1;
    CHECK_RUN_FAILS((void)0, "plan is NULL");
    CHECK_OK(kiln_batchnorm_bwd_plan(&desc, &options, &plan));
    CHECK_OK(kiln_device_fill(device, 0x3c, sizeof *device));
    CHECK_OK(kiln_measure_digest(device, sizeof *device, &before));

    CHECK_RUN_FAILS(own.buffers.size = 8, "buffers.size is 8");
    CHECK_RUN_FAILS(own.buffers.x = NULL, "x is NULL");
    CHECK_RUN_FAILS(own.buffers.residual = device->x, "desc.residual was not");
    CHECK_RUN_FAILS(own.buffers.dbias = NULL, "dbias is NULL");
    CHECK_RUN_FAILS(own.buffers.mean = (char *)device->mean + 1, "not aligned for f32");
    CHECK_RUN_FAILS(own.buffers.x = device->x + 1, "aligned to 16 bytes");
    CHECK_RUN_FAILS(own.bytes = kiln_plan_workspace_bytes(plan) - 1, "but the plan needs");
    CHECK_RUN_FAILS(own.workspace = NULL, "workspace is NULL");
    CHECK_RUN_FAILS(own.workspace += 4, "not aligned to 16");
    CHECK_RUN_FAILS(own.workspace = (char *)device->dy, "overlaps dy");
    CHECK_RUN_FAILS(own.buffers.dx = device->x, "overlaps x");
    CHECK_RUN_FAILS(own.buffers.dx = device->dy + CHANNELS, "in place needs the same pointer");
    CHECK_RUN_FAILS(own.buffers.dbias = device->dscale, "overlaps dbias");

    CHECK_OK(kiln_measure_digest(device, sizeof *device, &after));
    CHECK(before == after);
    kiln_plan_destroy(plan);
}

/* Runs on dy = 1, and expects dbias to count the samples. */
static void check_counts_samples(memory *device, const kiln_batchnorm_bwd_desc *desc,
                                 const kiln_batchnorm_bwd_buffers *buffers) {
    static memory host;
    memset(&host, 0, sizeof host);
    for (int index = 0; index < 2 * ELEMENTS; index++) {
        host.dy[index] = 1;
    }
    kiln_plan *plan = NULL;
    CHECK_OK(kiln_device_copy(device, &host, sizeof host));
    CHECK_OK(kiln_batchnorm_bwd_plan(desc, NULL, &plan));
    CHECK_OK(kiln_batchnorm_bwd_run(plan, buffers, device->workspace, WORKSPACE_BYTES, NULL));
    CHECK_OK(kiln_device_copy(&host, device, sizeof host));
    CHECK(host.dbias[0] == SAMPLES && host.dbias[CHANNELS - 1] == SAMPLES);
    kiln_plan_destroy(plan);
}

/* These look like the wrong calls above, but are right. */
static void test_lookalikes(memory *device) {
    kiln_batchnorm_bwd_desc desc = good_desc();
    kiln_batchnorm_bwd_buffers buffers = good_buffers(device);
    buffers.x = device->x + 1; /* a plan that was not told of the alignment keeps a reserve */
    check_counts_samples(device, &desc, &buffers);

    buffers = good_buffers(device);
    desc.dy.strides[0] = desc.dx.strides[0] = INT64_C(2) * CHANNELS;
    buffers.dx = device->dy + CHANNELS; /* two channel slices of one buffer */
    check_counts_samples(device, &desc, &buffers);
}

/* With a zeroed epsilon, a constant channel has no gradient rather than NaN. */
static void test_zeroed_epsilon(memory *device) {
    static memory host;
    kiln_batchnorm_bwd_desc desc = good_desc();
    const kiln_batchnorm_bwd_buffers buffers = good_buffers(device);
    kiln_plan *plan = NULL;
    desc.stats = KILN_STATS_RECOMPUTE;
    for (int index = 0; index < ELEMENTS; index++) {
        host.x[index] = 7;
        host.dy[index] = (float)(index % 3);
        host.dx[index] = host.scale[index % CHANNELS] = host.dscale[index % CHANNELS] = 1;
    }
    CHECK_OK(kiln_device_copy(device, &host, sizeof host));
    CHECK_OK(kiln_batchnorm_bwd_plan(&desc, NULL, &plan));
    CHECK_OK(kiln_batchnorm_bwd_run(plan, &buffers, device->workspace, WORKSPACE_BYTES, NULL));
    CHECK_OK(kiln_device_copy(&host, device, sizeof host));
    int zeros = 0;
    for (int index = 0; index < ELEMENTS; index++) {
        zeros += host.dx[index] == 0 && host.dscale[index % CHANNELS] == 0;
    }
    CHECK(zeros == ELEMENTS);
    kiln_plan_destroy(plan);
}

int main(void) {
    void *device = NULL;
    CHECK_OK(kiln_device_allocate(&device, sizeof(memory)));
    test_descriptors();
    test_options();
    test_struct_growth();
    test_runs(device);
    test_lookalikes(device);
    test_zeroed_epsilon(device);
    CHECK_OK(kiln_device_free(device));

    check_line_is_invalid("repeats axis 0", "batchnorm-bwd --shape 2,3,4 --reduce-dims 0,0");
    check_line_is_invalid("the axes are 0 to 2", "batchnorm-bwd --shape 2,3,4 --reduce-dims 3");
    check_line_is_invalid("x.rank is 1", "batchnorm-bwd --shape 7");
    check_line_is_invalid("in place", "batchnorm-bwd --shape 3,3 --in-place --strides dx=1,3");
    return test_status();
}
