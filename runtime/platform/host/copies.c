/* A thread's asynchronous copies into shared memory. */
#include "platform/host/scheduler.h"

#include <string.h>

static const pending_copy *oldest_copy(const gpu_thread *self) {
    return &self->copies[self->copies_landed % MOST_PENDING_COPIES];
}

static void land_oldest_copy(gpu_thread *self) {
    const pending_copy *copy = oldest_copy(self);
    memcpy(copy->destination, copy->words, (size_t)copy->bytes);
    self->copies_landed++;
}

/* A GPU has no limit on a thread's copies, and may land one at any time. */
void kiln_host_start_copy(void *shared, const uint32_t *words, int bytes) {
    gpu_thread *self = kiln_host_current.running;
    if (self->copies_started - self->copies_landed == MOST_PENDING_COPIES) {
        land_oldest_copy(self);
    }
    pending_copy *copy = &self->copies[self->copies_started++ % MOST_PENDING_COPIES];
    *copy = (pending_copy){.destination = shared, .bytes = bytes, .group = self->groups};
    memcpy(copy->words, words, (size_t)bytes);
    memset(shared, POISON, (size_t)bytes);
}

void kiln_host_commit_copies(void) {
    kiln_host_current.running->groups++;
}

void kiln_host_await_copies(int pending_groups) {
    gpu_thread *self = kiln_host_current.running;
    while (self->copies_landed != self->copies_started &&
           self->groups - oldest_copy(self)->group > (unsigned)pending_groups) {
        land_oldest_copy(self);
    }
}
