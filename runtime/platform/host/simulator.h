/* A GPU's execution model on one CPU thread: every GPU thread is a fiber, and barriers count their
 * arrivals. All but the launches are called from inside a kernel. */
#ifndef KILN_PLATFORM_HOST_SIMULATOR_H
#define KILN_PLATFORM_HOST_SIMULATOR_H

#include "platform/platform.h"

typedef struct kiln_host_index {
    unsigned x, y, z;
} kiln_host_index;

typedef struct kiln_host_place {
    kiln_host_index thread, block, grid;
    unsigned cluster_rank, cluster_blocks;
    void *shared_memory;
    size_t shared_bytes;
} kiln_host_place;

/* Where the running fiber is in its launch. */
extern const kiln_host_place *kiln_host_position;

/* Runs a kernel to its end. Faults and deadlocks give KILN_DEVICE_ERROR. Clusters start in order,
 * each when the one before it has ended. Launches that poll memory instead get, in turn, all of the
 * device's room, room for one cluster, and half, as they may beside other streams' work. */
kiln_status kiln_host_launch_clusters(const kiln_kernel *kernel, kiln_grid grid, kiln_grid cluster,
                                      const void *arguments);

static inline kiln_status kiln_host_launch(const kiln_kernel *kernel, kiln_grid grid,
                                           const void *arguments) {
    return kiln_host_launch_clusters(kernel, grid, KILN_NO_CLUSTER, arguments);
}

void kiln_host_block_barrier(void);
void kiln_host_numbered_barrier(int number, int threads, bool waits);
void kiln_host_cluster_arrive(void);
void kiln_host_cluster_await(void);
void *kiln_host_peer_pointer(const void *shared, uint32_t rank);

/* Lets other threads run, from inside a loop that waits on memory. */
void kiln_host_pause(void);

/* Ends the launch with an error. */
_Noreturn void kiln_host_fault(const char *what);

typedef struct kiln_host_lane {
    uint32_t words[16];
} kiln_host_lane;

/* Waits for the whole wave and returns what each lane passed, valid until the next gather. Shuffles
 * and matrix instructions are built on it. */
const kiln_host_lane *kiln_host_wave_gather(const uint32_t *words, int count);

/* The destination is NaN from the start of a copy until its group is awaited. */
void kiln_host_start_copy(void *shared, const uint32_t *words, int bytes);
void kiln_host_commit_copies(void);
void kiln_host_await_copies(int pending_groups);

float kiln_host_f16_value(uint16_t bits);
uint16_t kiln_host_f16_bits(float value);
uint16_t kiln_host_bf16_bits(float value);

#endif
