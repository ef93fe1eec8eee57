/* Timing beside a neighbour: a kernel on another stream that holds whole compute units, as the
 * all-reduce of data-parallel training does. probes.h has the words that the two sides share. */
#include "core/error.h"
#include "measure/probes.h"
#include "platform/platform.h"

#include <kiln/measure.h>
#include <string.h>

/* Kernels have no clock, so patience is a count of loads from the L2, which take longer than this.
 */
static const double LEAST_POLL_MICROSECONDS = 0.1;
static const double MOST_PATIENCE_MICROSECONDS = 60e6;

typedef struct neighbour {
    int32_t units;
    kiln_kernel kernel;
    kiln_neighbour_args args;
    kiln_stream stream;
    kiln_enqueue_function *enqueue; /* the work beside it */
    void *context;
} neighbour;

static kiln_status count_replay(const neighbour *own, kiln_stream stream) {
    return kiln_platform_launch(&kiln_probe_kernels[KILN_PROBE_COUNT_REPLAY], (kiln_grid){.x = 1},
                                &own->args, stream);
}

static kiln_status enqueue_and_count(void *context, kiln_stream stream) {
    const neighbour *own = context;
    KILN_TRY(own->enqueue(own->context, stream));
    return count_replay(own, stream);
}

static kiln_status count_blocks(const neighbour *own, kiln_neighbour_state state, int32_t *count) {
    kiln_neighbour_words words;
    KILN_TRY(kiln_device_copy(&words, own->args.words, sizeof words));
    *count = 0;
    for (int32_t block = 0; block < own->units; block++) {
        *count += words.states[block] == state;
    }
    return KILN_OK;
}

/* Returns once every block has its unit. */
static kiln_status move_in(const neighbour *own) {
    /* A kernel is loaded at its first launch, which may wait for the device to be idle. */
    KILN_TRY(count_replay(own, NULL));
    KILN_TRY(kiln_device_fill(own->args.words, 0, sizeof *own->args.words));
    KILN_TRY(kiln_platform_prepare(&own->kernel));
    KILN_TRY(
        kiln_platform_launch(&own->kernel, (kiln_grid){.x = own->units}, &own->args, own->stream));
    for (int32_t queued = own->units; queued > 0;) {
        KILN_TRY(count_blocks(own, KILN_NEIGHBOUR_QUEUED, &queued));
    }
    return KILN_OK;
}

static kiln_status time_beside(neighbour *own, double *microseconds) {
    int32_t dismissed = 0;
    KILN_TRY(move_in(own));
    KILN_TRY(kiln_measure_time(enqueue_and_count, own, (int32_t)own->args.replays, microseconds));
    KILN_TRY(kiln_stream_wait(own->stream));
    KILN_TRY(count_blocks(own, KILN_NEIGHBOUR_DISMISSED, &dismissed));
    if (dismissed < own->units) {
        return kiln_fail(KILN_DEVICE_ERROR,
                         "the work waits for its neighbour: it had not ended when %d compute units "
                         "were given back, after over %.0f ms",
                         own->units, (double)own->args.polls * LEAST_POLL_MICROSECONDS / 1000);
    }
    return KILN_OK;
}

static kiln_status check_neighbour(const kiln_device_info *device, int32_t units,
                                   double patience_microseconds) {
    const int32_t most = device->compute_units > KILN_NEIGHBOUR_MOST_UNITS
                             ? KILN_NEIGHBOUR_MOST_UNITS
                             : device->compute_units - 1;
    if (units < 1 || units > most) {
        return kiln_invalid("units is %d; a neighbour can hold 1 to %d on this device", units,
                            most);
    }
    if (!(patience_microseconds > 0 && patience_microseconds <= MOST_PATIENCE_MICROSECONDS)) {
        return kiln_invalid("patience_microseconds is %g; use over 0 and at most %g",
                            patience_microseconds, MOST_PATIENCE_MICROSECONDS);
    }
    if (strcmp(device->platform, "host") == 0) {
        return kiln_fail(KILN_UNSUPPORTED, "the host platform runs one kernel at a time");
    }
    return KILN_OK;
}

kiln_status kiln_measure_time_beside(int32_t units, double patience_microseconds,
                                     kiln_enqueue_function *enqueue, void *context, int32_t replays,
                                     double *microseconds) {
    int ordinal = 0;
    const kiln_device_info *device = NULL;
    KILN_TRY(kiln_check_measurement(enqueue, replays, microseconds));
    KILN_TRY(kiln_platform_device(&ordinal, &device));
    KILN_TRY(check_neighbour(device, units, patience_microseconds));

    neighbour own = {
        .units = units,
        .kernel = kiln_probe_kernels[KILN_PROBE_NEIGHBOUR],
        .args.replays = (uint32_t)replays,
        .args.polls = (int64_t)(patience_microseconds / LEAST_POLL_MICROSECONDS),
        .enqueue = enqueue,
        .context = context,
    };
    own.kernel.shared_bytes = (int32_t)device->shared_bytes_per_block;
    void *words = NULL;
    KILN_TRY(kiln_device_allocate(&words, sizeof *own.args.words));
    own.args.words = words;
    kiln_status status = kiln_stream_create(&own.stream);
    if (status == KILN_OK) {
        status = time_beside(&own, microseconds);
        (void)kiln_stream_wait(own.stream);
        (void)kiln_stream_destroy(own.stream);
    }
    (void)kiln_device_free(words);
    return status;
}
