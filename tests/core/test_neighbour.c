/* The neighbour of kiln_measure_time_beside holds its units whole, and always leaves. */
#include "measure/probes.h"
#include "platform/platform.h"
#include "tests/support/check.h"

#include <kiln/measure.h>

enum { UNITS = 4, REPLAYS = 2 };
static const double PATIENCE = 200e3;

/* The work is the neighbour's own kernel, never dismissed: each block takes a whole compute unit
 * for a number of polls. */
typedef struct work {
    kiln_kernel kernel;
    kiln_grid grid;
    kiln_neighbour_args args;
} work;

static kiln_status enqueue(void *context, kiln_stream stream) {
    const work *own = context;
    return kiln_platform_launch(&own->kernel, own->grid, &own->args, stream);
}

static void check_refusals(const kiln_device_info *device) {
    double time = 0;
    CHECK_FAILS(kiln_measure_time_beside(0, PATIENCE, enqueue, NULL, 1, &time),
                KILN_INVALID_ARGUMENT, "units is 0");
    CHECK_FAILS(kiln_measure_time_beside(device->compute_units, PATIENCE, enqueue, NULL, 1, &time),
                KILN_INVALID_ARGUMENT, "a neighbour can hold 1 to");
    CHECK_FAILS(kiln_measure_time_beside(UNITS, INFINITY, enqueue, NULL, 1, &time),
                KILN_INVALID_ARGUMENT, "patience_microseconds is inf");
    if (is_host_platform()) {
        CHECK_FAILS(kiln_measure_time_beside(UNITS, PATIENCE, enqueue, NULL, 1, &time),
                    KILN_UNSUPPORTED, "one kernel at a time");
    }
}

static void check_neighbour(work *own, const kiln_device_info *device) {
    double times[REPLAYS];
    CHECK_OK(kiln_platform_prepare(&own->kernel));
    CHECK_OK(kiln_measure_time(enqueue, own, REPLAYS, times));
    CHECK_OK(kiln_measure_time_beside(UNITS, PATIENCE, enqueue, own, REPLAYS, times));

    /* Work that outlasts the neighbour's patience is reported. */
    own->args.polls = 2000000;
    CHECK_FAILS(kiln_measure_time_beside(UNITS, 20e3, enqueue, own, 1, times), KILN_DEVICE_ERROR,
                "waits for its neighbour");

    /* So is work that fits the device at once, but must queue for the one unit that is left. */
    own->args.polls = 100000;
    own->grid.x = device->compute_units;
    CHECK_OK(kiln_measure_time_beside(1, 50e3, enqueue, own, 1, times));
    CHECK_FAILS(kiln_measure_time_beside(device->compute_units - 1, 50e3, enqueue, own, 1, times),
                KILN_DEVICE_ERROR, "waits for its neighbour");
}

int main(void) {
    kiln_device_info device = {.size = sizeof device};
    if (!CHECK_OK(kiln_device_get_info(&device))) {
        return test_status();
    }
    check_refusals(&device);
    void *words = NULL;
    if (!is_host_platform() &&
        CHECK_OK(kiln_device_allocate(&words, sizeof(kiln_neighbour_words)))) {
        CHECK_OK(kiln_device_fill(words, 0, sizeof(kiln_neighbour_words)));
        work own = {kiln_probe_kernels[KILN_PROBE_NEIGHBOUR], {.x = 1}, {words, 1, 1000}};
        own.kernel.shared_bytes = (int32_t)device.shared_bytes_per_block;
        check_neighbour(&own, &device);
        CHECK_OK(kiln_device_free(words));
    }
    return test_status();
}
