/* Teams meet however few blocks run, and the host platform catches a kernel that needs them all. */
#include "teams.h"

#include "core/arithmetic.h"
#include "run.h"

extern const kiln_kernel clearing_kernel, meeting_kernel, grid_awaiting_kernel;

enum { SLABS = 5, TEAM = 4, SHARES = SLABS * TEAM, TURNS = 3 };

typedef struct memory {
    uint32_t counters[(SLABS + 1) * KILN_COUNTER_PITCH];
    int32_t links[SHARES], values[SHARES], published[SHARES];
} memory;

static kiln_status run_on(const kiln_kernel *kernel, int blocks, memory *data) {
    memset(data, 0x55, sizeof *data);
    for (int share = 0; share < SHARES; share++) {
        data->values[share] = 1 << share;
    }
    memory *device = upload(data, sizeof *data);
    const team_args args = {{device->counters, device->links, kiln_make_divisor(TEAM), SLABS},
                            device->values,
                            device->published};
    CHECK_OK(run(&clearing_kernel, (kiln_grid){.x = 1}, KILN_NO_CLUSTER, &args));
    const kiln_status status = run(kernel, (kiln_grid){.x = blocks}, KILN_NO_CLUSTER, &args);
    download(data, device, sizeof *data);
    return status;
}

static void test_any_number_of_blocks(void) {
    for (int turn = 0; turn < TURNS * (SHARES + 2); turn++) {
        const int blocks = 1 + turn / TURNS;
        memory data;
        CHECK_OK(run_on(&meeting_kernel, blocks, &data));
        for (int share = 0; share < SHARES; share++) {
            CHECK_THAT(data.values[share] == ((1 << TEAM) - 1) << (share / TEAM * TEAM),
                       "with %d blocks, share %d has 0x%x", blocks, share, data.values[share]);
        }
    }
}

/* Of three launches in a row, only one has the whole device. */
static void test_the_model_catches_residency(void) {
    int deadlocks = 0;
    for (int turn = 0; turn < TURNS; turn++) {
        memory data;
        deadlocks += run_on(&grid_awaiting_kernel, 4, &data) == KILN_DEVICE_ERROR;
    }
    CHECK(deadlocks == TURNS - 1 && strstr(kiln_last_error(), "deadlock") != NULL);
}

int main(void) {
    if (most_cluster_blocks() == 0) {
        return TEST_SKIPPED;
    }
    test_any_number_of_blocks();
    if (is_host_platform()) {
        test_the_model_catches_residency();
    }
    return test_status();
}
