/* Scheduling is as unfair as a GPU is allowed to be, so that a missing barrier shows: threads that
 * a barrier releases run before all others, and odd blocks start from their last thread. */
#include "platform/host/simulator.h"

#include "core/arithmetic.h"
#include "core/error.h"
#include "platform/host/fiber.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>

enum { MOST_PENDING_COPIES = 256, POISON = 0xff };

typedef struct gpu_thread gpu_thread;

typedef struct queue {
    gpu_thread *first, *last;
} queue;

typedef struct barrier {
    queue waiting;
    int64_t arrived;
    int64_t members; /* threads that have not yet returned */
} barrier;

typedef struct gpu_wave {
    barrier meeting;
    kiln_host_lane lanes[2][KILN_WAVE_SIZE]; /* gathers alternate, so one barrier each is enough */
} gpu_wave;

typedef struct pending_copy {
    void *destination;
    uint32_t words[4];
    int bytes;
    unsigned group;
} pending_copy;

struct gpu_thread {
    kiln_host_place place;
    kiln_fiber *fiber;
    gpu_thread *next;
    gpu_wave *wave;
    barrier *block_barrier;
    unsigned gathers;
    unsigned groups, copies_started, copies_landed;
    pending_copy copies[MOST_PENDING_COPIES];
};

typedef struct gpu_block {
    barrier meeting;
    void *shared_memory;
    gpu_wave *waves;
    gpu_thread *threads;
} gpu_block;

static struct {
    const kiln_kernel *kernel;
    const void *arguments;
    kiln_grid grid;
    barrier meeting;
    queue ready;
    gpu_thread *running;
    int64_t pauses; /* since a thread last did anything else */
    const char *fault;
} launch;

/* Kept from launch to launch: faulting them in anew would take longer than most kernels. */
static gpu_thread thread_pool[KILN_MOST_FIBERS];
static gpu_wave wave_pool[KILN_MOST_FIBERS / KILN_WAVE_SIZE];

const kiln_host_place *kiln_host_position;

static void push_back(queue *line, gpu_thread *thread) {
    thread->next = NULL;
    *(line->first != NULL ? &line->last->next : &line->first) = thread;
    line->last = thread;
}

static void release_if_complete(barrier *meeting) {
    launch.pauses = 0;
    if (meeting->arrived == 0 || meeting->arrived < meeting->members) {
        return;
    }
    meeting->waiting.last->next = launch.ready.first;
    if (launch.ready.first == NULL) {
        launch.ready.last = meeting->waiting.last;
    }
    launch.ready.first = meeting->waiting.first;
    meeting->waiting = (queue){0};
    meeting->arrived = 0;
}

static void wait_at(barrier *meeting) {
    push_back(&meeting->waiting, launch.running);
    meeting->arrived++;
    release_if_complete(meeting);
    kiln_fiber_suspend();
}

static void leave(barrier *meeting) {
    meeting->members--;
    release_if_complete(meeting);
}

_Noreturn void kiln_host_fault(const char *what) {
    launch.fault = what;
    for (;;) {
        kiln_fiber_suspend();
    }
}

void kiln_host_block_barrier(void) {
    wait_at(launch.running->block_barrier);
}

void kiln_host_grid_barrier(void) {
    if (!launch.grid.cooperative) {
        kiln_host_fault("a grid barrier without a cooperative launch");
    }
    wait_at(&launch.meeting);
}

void kiln_host_pause(void) {
    if (++launch.pauses > 2 * launch.meeting.members) {
        kiln_host_fault("a deadlock: every thread waits for another");
    }
    push_back(&launch.ready, launch.running);
    kiln_fiber_suspend();
}

const kiln_host_lane *kiln_host_wave_gather(const uint32_t *words, int count) {
    gpu_thread *self = launch.running;
    kiln_host_lane *lanes = self->wave->lanes[self->gathers++ % 2];
    for (int index = 0; index < count; index++) {
        lanes[self->place.thread.x % KILN_WAVE_SIZE].words[index] = words[index];
    }
    wait_at(&self->wave->meeting);
    return lanes;
}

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
    gpu_thread *self = launch.running;
    if (self->copies_started - self->copies_landed == MOST_PENDING_COPIES) {
        land_oldest_copy(self);
    }
    pending_copy *copy = &self->copies[self->copies_started++ % MOST_PENDING_COPIES];
    *copy = (pending_copy){.destination = shared, .bytes = bytes, .group = self->groups};
    memcpy(copy->words, words, (size_t)bytes);
    memset(shared, POISON, (size_t)bytes);
}

void kiln_host_commit_copies(void) {
    launch.running->groups++;
}

void kiln_host_await_copies(int pending_groups) {
    gpu_thread *self = launch.running;
    while (self->copies_landed != self->copies_started &&
           self->groups - oldest_copy(self)->group > (unsigned)pending_groups) {
        land_oldest_copy(self);
    }
}

static void run_thread(void) {
    ((void (*)(const void *))launch.kernel->entry)(launch.arguments);
    leave(&launch.running->wave->meeting);
    leave(launch.running->block_barrier);
    leave(&launch.meeting);
}

/* Makes `block` the grid's block number `number`, on the fibers from `first_fiber` on. */
static kiln_status start_block(gpu_block *block, int64_t number, size_t first_fiber) {
    const kiln_grid grid = launch.grid;
    const int threads = launch.kernel->threads;
    kiln_host_place place = {
        .block = {(unsigned)(number % grid.x), (unsigned)(number / grid.x % grid.y),
                  (unsigned)(number / grid.x / grid.y)},
        .grid = {(unsigned)grid.x, (unsigned)grid.y, (unsigned)grid.z},
        .shared_memory = block->shared_memory,
    };
    memset(block->shared_memory, POISON, (size_t)launch.kernel->shared_bytes);
    for (int turn = 0; turn < threads; turn++) {
        place.thread.x = (unsigned)(number % 2 == 0 ? turn : threads - 1 - turn);
        gpu_thread *thread = &block->threads[place.thread.x];
        memset(thread, 0, offsetof(gpu_thread, copies));
        thread->place = place;
        thread->fiber = kiln_fiber_start(first_fiber + place.thread.x, run_thread);
        if (thread->fiber == NULL) {
            return kiln_fail(KILN_OUT_OF_MEMORY, "no memory for a simulated thread's stack");
        }
        thread->wave = &block->waves[place.thread.x / KILN_WAVE_SIZE];
        thread->block_barrier = &block->meeting;
        thread->wave->meeting.members++;
        block->meeting.members++;
        launch.meeting.members++;
        push_back(&launch.ready, thread);
    }
    return KILN_OK;
}

static kiln_status run_ready_threads(void) {
    while (launch.ready.first != NULL) {
        launch.running = launch.ready.first;
        launch.ready.first = launch.running->next;
        kiln_host_position = &launch.running->place;
        kiln_fiber_resume(launch.running->fiber);
        if (launch.fault != NULL) {
            return kiln_fail(KILN_DEVICE_ERROR, "kernel fault in thread %u of block %u: %s",
                             kiln_host_position->thread.x, kiln_host_position->block.x,
                             launch.fault);
        }
    }
    if (launch.meeting.members > 0) {
        return kiln_fail(KILN_DEVICE_ERROR, "kernel deadlock: threads wait at different barriers");
    }
    return KILN_OK;
}

static kiln_status allocate_block(gpu_block *block, int64_t slot) {
    const int64_t waves = kiln_ceil_div(launch.kernel->threads, KILN_WAVE_SIZE);
    block->shared_memory = malloc((size_t)kiln_max(launch.kernel->shared_bytes, 1));
    if (block->shared_memory == NULL || (slot + 1) * waves * KILN_WAVE_SIZE > KILN_MOST_FIBERS) {
        return kiln_fail(KILN_OUT_OF_MEMORY, "no memory for a simulated block");
    }
    block->threads = &thread_pool[slot * launch.kernel->threads];
    block->waves = &wave_pool[slot * waves];
    for (int64_t wave = 0; wave < waves; wave++) {
        block->waves[wave].meeting = (barrier){0};
    }
    return KILN_OK;
}

static kiln_status run_blocks(gpu_block *blocks, int64_t resident, int64_t count) {
    for (int64_t slot = 0; slot < resident; slot++) {
        KILN_TRY(allocate_block(&blocks[slot], slot));
    }
    for (int64_t first = 0; first < count; first += resident) {
        for (int64_t slot = 0; slot < resident; slot++) {
            KILN_TRY(
                start_block(&blocks[slot], first + slot, (size_t)(slot * launch.kernel->threads)));
        }
        KILN_TRY(run_ready_threads());
    }
    return KILN_OK;
}

kiln_status kiln_host_launch(const kiln_kernel *kernel, kiln_grid grid, const void *arguments) {
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    const int64_t count = grid.x * grid.y * grid.z;
    const int64_t resident = grid.cooperative ? count : 1;
    gpu_block *blocks = calloc((size_t)resident, sizeof *blocks);
    if (blocks == NULL) {
        return kiln_fail(KILN_OUT_OF_MEMORY, "no memory for a simulated grid");
    }
    pthread_mutex_lock(&lock);
    memset(&launch, 0, sizeof launch);
    launch.kernel = kernel;
    launch.arguments = arguments;
    launch.grid = grid;
    const kiln_status status = run_blocks(blocks, resident, count);
    pthread_mutex_unlock(&lock);
    for (int64_t slot = 0; slot < resident; slot++) {
        free(blocks[slot].shared_memory);
    }
    free(blocks);
    return status;
}
