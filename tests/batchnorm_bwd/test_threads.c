/* Eight threads make plans and run them on their own streams at once. Each also replays one plan
 * that they all share from a captured graph. Under a leak checker, the many plans at the end show
 * leaks. */
#include "tests/support/check.h"

#include <kiln/kiln.h>
#include <kiln/measure.h>
#include <pthread.h>

enum { THREADS = 8, TURNS = 4, SAMPLES = 2048, CHANNELS = 16, WORKSPACE_BYTES = 1 << 20 };

typedef struct memory {
    float x[SAMPLES][CHANNELS], dy[SAMPLES][CHANNELS], dx[SAMPLES][CHANNELS];
    float scale[CHANNELS], dscale[CHANNELS], dbias[CHANNELS];
    char workspace[WORKSPACE_BYTES];
} memory;

typedef struct worker {
    pthread_t thread;
    int number;
    const kiln_plan *plan;
    memory host, *device;
} worker;

static kiln_plan *make_plan(int64_t samples) {
    const int64_t shape[] = {samples, CHANNELS};
    kiln_batchnorm_bwd_desc desc = {.size = sizeof desc, .stats = KILN_STATS_RECOMPUTE};
    kiln_plan *plan = NULL;
    CHECK_OK(kiln_tensor_packed(&desc.x, KILN_F32, 2, shape, KILN_CHANNELS_LAST));
    CHECK_OK(kiln_tensor_packed(&desc.scale, KILN_F32, 1, &shape[1], KILN_CHANNELS_LAST));
    desc.dy = desc.dx = desc.x;
    desc.dscale = desc.dbias = desc.scale;
    CHECK_OK(kiln_batchnorm_bwd_plan(&desc, NULL, &plan));
    return plan;
}

static kiln_status enqueue(void *context, kiln_stream stream) {
    const worker *self = context;
    memory *device = self->device;
    const kiln_batchnorm_bwd_buffers buffers = {
        .size = sizeof buffers,
        .x = device->x,
        .dy = device->dy,
        .scale = device->scale,
        .dx = device->dx,
        .dscale = device->dscale,
        .dbias = device->dbias,
    };
    return kiln_batchnorm_bwd_run(self->plan, &buffers, device->workspace, WORKSPACE_BYTES, stream);
}

/* x is 1 and -1 in turn, and dy is the worker's number plus x. */
static void check_sums(worker *self, int samples) {
    CHECK_OK(kiln_device_copy(&self->host, self->device, offsetof(memory, workspace)));
    for (int channel = 0; channel < CHANNELS; channel++) {
        CHECK(self->host.dbias[channel] == (float)(samples * self->number));
        CHECK(fabsf(self->host.dscale[channel] - (float)samples) < 0.1F);
    }
}

static void *work(void *argument) {
    worker *self = argument;
    const kiln_plan *shared = self->plan;
    kiln_stream stream = NULL;
    CHECK_OK(kiln_stream_create(&stream));
    for (int turn = 1; turn <= TURNS; turn++) {
        const int samples = SAMPLES / (2 * TURNS) * turn + 2 * self->number;
        kiln_plan *plan = make_plan(samples);
        self->plan = plan;
        CHECK_OK(enqueue(self, stream));
        kiln_plan_destroy(plan);
        CHECK_OK(kiln_stream_wait(stream));
        check_sums(self, samples);
    }
    double microseconds[2];
    self->plan = shared;
    CHECK_OK(kiln_measure_time(enqueue, self, 2, microseconds));
    check_sums(self, SAMPLES);
    CHECK_OK(kiln_stream_destroy(stream));
    return NULL;
}

int main(void) {
    static worker workers[THREADS];
    kiln_plan *shared = make_plan(SAMPLES);
    for (int number = 0; number < THREADS; number++) {
        worker *self = &workers[number];
        void *device = NULL;
        for (int index = 0; index < SAMPLES * CHANNELS; index++) {
            const float x = index / CHANNELS % 2 == 0 ? 1 : -1;
            self->host.x[index / CHANNELS][index % CHANNELS] = x;
            self->host.dy[index / CHANNELS][index % CHANNELS] = (float)number + x;
        }
        CHECK_OK(kiln_device_allocate(&device, sizeof(memory)));
        CHECK_OK(kiln_device_copy(device, &self->host, sizeof(memory)));
        self->number = number;
        self->plan = shared;
        self->device = device;
    }
    for (int number = 0; number < THREADS; number++) {
        CHECK(pthread_create(&workers[number].thread, NULL, work, &workers[number]) == 0);
    }
    for (int number = 0; number < THREADS; number++) {
        CHECK(pthread_join(workers[number].thread, NULL) == 0);
    }
    for (int number = 0; number < THREADS; number++) {
        CHECK_OK(kiln_device_free(workers[number].device));
    }
    kiln_plan_destroy(shared);
    for (int turn = 0; turn < 100000; turn++) {
        kiln_plan_destroy(make_plan(1 + turn % SAMPLES));
    }
    return test_status();
}
