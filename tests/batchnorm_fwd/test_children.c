/* The reduction as a child plan, through an operation that is nothing but a frame. */
#include "tests/support/check.h"

#include "batchnorm/child.h"
#include "core/plan.h"

enum { X, MEAN, VARIANCE, SUMS };
enum { ROWS = 4096, CHANNELS = 4, WORKSPACE_BYTES = 1 << 16 };

typedef struct memory {
    float x[ROWS][CHANNELS];
    float outputs[3][CHANNELS];
    char workspace[WORKSPACE_BYTES];
} memory;

static int kept_axis;

static bool reduce(const kiln_request *request, kiln_schedule *schedule) {
    kiln_view views[SUMS + 1];
    for (int operand = X; operand <= SUMS; operand++) {
        views[operand] = kiln_operand_view(request->problem, operand);
    }
    return kiln_add_channel_moments(request, schedule, &views[X], kept_axis, &views[MEAN],
                                    &views[VARIANCE]) &&
           kiln_add_channel_sums(request, schedule, &views[X], kept_axis, &views[SUMS]);
}

static const kiln_operation only_a_frame = {.name = "only_a_frame"};

static kiln_plan *make_plan(int64_t rows, size_t workspace_limit) {
    static kiln_frame *const frames[] = {reduce, NULL};
    const kiln_tensor by_axis[] = {{KILN_F32, 2, {CHANNELS, rows}, {1, CHANNELS}},
                                   {KILN_F32, 2, {rows, CHANNELS}, {CHANNELS, 1}}};
    const kiln_tensor channels = {KILN_F32, 1, {CHANNELS}, {1}};
    const kiln_plan_options options = {.size = sizeof options, .workspace_limit = workspace_limit};
    kiln_problem problem = {.operation = &only_a_frame, .frames = frames};
    kiln_plan *plan = NULL;
    CHECK_OK(kiln_add_input(&problem, X, "x", &by_axis[kept_axis]));
    CHECK_OK(kiln_add_output(&problem, MEAN, "mean", &channels, 0));
    CHECK_OK(kiln_add_output(&problem, VARIANCE, "variance", &channels, 0));
    CHECK_OK(kiln_add_output(&problem, SUMS, "sums", &channels, 0));
    CHECK_OK(kiln_plan_create(&problem, &options, &plan));
    return plan;
}

/* Channel c is 1000 +- c. */
static void check_reduction(memory *device, int64_t rows, size_t workspace_limit) {
    static memory host;
    memset(&host, 0xff, sizeof host);
    for (int at = 0; at < ROWS * CHANNELS; at++) {
        const int channel = at % CHANNELS;
        host.x[at / CHANNELS][channel] = (float)(1000 + (at / CHANNELS % 2 * 2 - 1) * channel);
    }
    kiln_plan *plan = make_plan(rows, workspace_limit);
    const kiln_call call = {
        .buffers = {device->x, device->outputs[0], device->outputs[1], device->outputs[2]},
        .workspace = device->workspace,
        .workspace_bytes = WORKSPACE_BYTES};
    CHECK_OK(kiln_device_copy(device, &host, sizeof host));
    CHECK_OK(kiln_plan_run(plan, &only_a_frame, &call));
    CHECK_OK(kiln_device_copy(&host, device, sizeof host));
    for (int channel = 0; channel < CHANNELS; channel++) {
        CHECK(host.outputs[0][channel] == (rows > 0 ? 1000 : 0));
        CHECK(host.outputs[1][channel] == (rows > 0 ? channel * channel : 0));
        CHECK(host.outputs[2][channel] == (float)(1000 * rows));
    }
    kiln_plan_destroy(plan);
}

int main(void) {
    memory *device = NULL;
    CHECK_OK(kiln_device_allocate((void **)&device, sizeof *device));
    for (kept_axis = 0; kept_axis < 2; kept_axis++) {
        check_reduction(device, ROWS, 0);
        check_reduction(device, ROWS, KILN_NO_WORKSPACE);
        check_reduction(device, 0, 0);
    }
    CHECK_OK(kiln_device_free(device));
    return test_status();
}
