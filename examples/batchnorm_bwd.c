/* Batchnorm backward on four samples of two channels: describe, plan, run. */
#include <kiln/kiln.h>
#include <stdio.h>
#include <stdlib.h>

enum { SAMPLES = 4, CHANNELS = 2 };

static void check(kiln_status status) {
    if (status != KILN_OK) {
        fprintf(stderr, "%s: %s\n", kiln_status_name(status), kiln_last_error());
        exit(EXIT_FAILURE);
    }
}

/* One block of device memory holds all operands here. Any device pointers will do. */
typedef struct operands {
    float x[SAMPLES][CHANNELS], dy[SAMPLES][CHANNELS], dx[SAMPLES][CHANNELS];
    float scale[CHANNELS], dscale[CHANNELS], dbias[CHANNELS];
} operands;

int main(void) {
    const int64_t shape[] = {SAMPLES, CHANNELS};
    kiln_batchnorm_bwd_desc desc = {
        .size = sizeof desc, .stats = KILN_STATS_RECOMPUTE, .epsilon = 1e-5};
    check(kiln_tensor_packed(&desc.x, KILN_F32, 2, shape, KILN_CHANNELS_LAST));
    check(kiln_tensor_packed(&desc.scale, KILN_F32, 1, &shape[1], KILN_CHANNELS_LAST));
    desc.dy = desc.dx = desc.x;
    desc.dscale = desc.dbias = desc.scale;

    kiln_plan *plan = NULL;
    check(kiln_batchnorm_bwd_plan(&desc, NULL, &plan));
    const size_t workspace_bytes = kiln_plan_workspace_bytes(plan);

    operands host = {
        .x = {{1, 0}, {1, 4}, {3, 0}, {3, 4}},
        .dy = {{0.25F, 1}, {0, 1}, {1.75F, 1}, {1, 1}},
        .scale = {2, 1},
    };
    void *memory = NULL;
    void *workspace = NULL;
    check(kiln_device_allocate(&memory, sizeof host));
    check(kiln_device_allocate(&workspace, workspace_bytes));
    check(kiln_device_copy(memory, &host, sizeof host));

    operands *device = memory;
    const kiln_batchnorm_bwd_buffers buffers = {
        .size = sizeof buffers,
        .x = device->x,
        .dy = device->dy,
        .scale = device->scale,
        .dx = device->dx,
        .dscale = device->dscale,
        .dbias = device->dbias,
    };
    check(kiln_batchnorm_bwd_run(plan, &buffers, workspace, workspace_bytes, NULL));
    check(kiln_device_copy(&host, device, sizeof host));

    for (int channel = 0; channel < CHANNELS; channel++) {
        printf("channel %d: dscale %.3g, dbias %.3g, dx", channel, host.dscale[channel],
               host.dbias[channel]);
        for (int sample = 0; sample < SAMPLES; sample++) {
            printf(" %.3g", host.dx[sample][channel]);
        }
        printf("\n");
    }
    check(kiln_device_free(workspace));
    check(kiln_device_free(memory));
    kiln_plan_destroy(plan);
    return EXIT_SUCCESS;
}
