/* The simulator's barriers, from a wave's to the grid's. */
#include "platform/host/scheduler.h"

static gpu_launch *const launch = &kiln_host_current;

static void release_if_complete(gpu_barrier *meeting) {
    launch->pauses = 0;
    if (meeting->arrived > 0 && meeting->arrived >= meeting->members) {
        meeting->arrived = 0;
        meeting->phase++;
        kiln_host_wake(&meeting->waiting);
    }
}

static void arrive(gpu_barrier *meeting) {
    meeting->arrived++;
    release_if_complete(meeting);
}

/* The last to arrive goes on last, so threads keep their order from barrier to barrier. */
static inline void wait_at(gpu_barrier *meeting, const char *name) {
    kiln_host_enqueue(&meeting->waiting, name);
    arrive(meeting);
    kiln_host_yield();
}

static void leave(gpu_barrier *meeting) {
    meeting->members--;
    release_if_complete(meeting);
}

void kiln_host_leave_barriers(void) {
    const gpu_thread *self = launch->running;
    gpu_barrier *cluster = &self->block->cluster->meeting;
    cluster->arrived -= self->cluster_arrivals > cluster->phase;
    leave(&self->wave->meeting);
    leave(&self->block->meeting);
    leave(cluster);
    leave(&launch->meeting);
}

const kiln_host_lane *kiln_host_wave_gather(const uint32_t *words, int count) {
    gpu_thread *self = launch->running;
    static uint64_t serial;
    const unsigned side = ++self->gathers % 2;
    kiln_host_lane *lanes = self->wave->lanes[side];
    self->wave->serials[side] = ++serial;
    for (int index = 0; index < count; index++) {
        lanes[self->place.thread.x % KILN_WAVE_SIZE].words[index] = words[index];
    }
    wait_at(&self->wave->meeting, "the rest of the wave");
    return lanes;
}

void kiln_host_block_barrier(void) {
    wait_at(&launch->running->block->meeting, "the block's barrier");
}

void kiln_host_numbered_barrier(int number, int threads, bool waits) {
#define NAME(number) "numbered barrier " #number
    static const char *const names[NUMBERED_BARRIERS] = {
        NAME(0), NAME(1), NAME(2),  NAME(3),  NAME(4),  NAME(5),  NAME(6),  NAME(7),
        NAME(8), NAME(9), NAME(10), NAME(11), NAME(12), NAME(13), NAME(14), NAME(15)};
#undef NAME
    if (number < 1 || number >= NUMBERED_BARRIERS || threads < 1 || threads % KILN_WAVE_SIZE != 0) {
        KILN_HOST_FAULT("barrier %d for %d threads: it must be 1 to 15, for whole waves", number,
                        threads);
    }
    (void)kiln_host_wave_gather(NULL, 0); /* a wave arrives as one */
    gpu_barrier *meeting = &launch->running->block->numbered[number];
    if (meeting->arrived > 0 && meeting->members != threads) {
        KILN_HOST_FAULT("threads disagree on how many meet at barrier %d", number);
    }
    meeting->members = threads;
    if (waits) {
        wait_at(meeting, names[number]);
    } else {
        arrive(meeting);
    }
}

void kiln_host_cluster_arrive(void) {
    gpu_thread *self = launch->running;
    if (self->cluster_arrivals++ != self->cluster_waits) {
        kiln_host_fault("two arrivals at the cluster's barrier without a wait between them");
    }
    arrive(&self->block->cluster->meeting);
}

void kiln_host_cluster_await(void) {
    gpu_thread *self = launch->running;
    gpu_barrier *meeting = &self->block->cluster->meeting;
    if (++self->cluster_waits != self->cluster_arrivals) {
        kiln_host_fault("a wait at the cluster's barrier without an arrival");
    }
    if (meeting->phase < self->cluster_waits) {
        kiln_host_enqueue(&meeting->waiting, "the cluster's barrier");
        kiln_host_yield();
    }
}

gpu_block *kiln_host_peer(uint32_t rank) {
    const gpu_thread *self = launch->running;
    if (rank >= self->place.cluster_blocks) {
        KILN_HOST_FAULT("an access to rank %u in a cluster of %u", rank,
                        self->place.cluster_blocks);
    }
    gpu_block *peer = &self->block->cluster->blocks[rank];
    if (peer != self->block && peer->cluster->meeting.phase == 0) {
        KILN_HOST_FAULT("an access to rank %u before any cluster barrier: it may not have started",
                        rank);
    }
    if (peer->meeting.members == 0) {
        KILN_HOST_FAULT("an access to rank %u, which has ended", rank);
    }
    return peer;
}

void *kiln_host_peer_pointer(const void *shared, uint32_t rank) {
    const uintptr_t offset = (uintptr_t)shared - (uintptr_t)launch->running->block->shared_memory;
    if (offset >= (uintptr_t)launch->kernel->shared_bytes) {
        kiln_host_fault("an access to a peer outside shared memory");
    }
    return kiln_host_peer(rank)->shared_memory + offset;
}
