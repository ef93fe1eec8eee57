/* Scheduling is as unfair as a GPU is allowed to be, so that a missing barrier shows: threads that
 * a barrier releases run before all others, and odd blocks start from their last thread. */
#include "core/algorithm.h"
#include "core/arithmetic.h"
#include "platform/host/scheduler.h"

#include <inttypes.h>
#include <pthread.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* The device's room for clusters. A slot is free while its cluster has no threads. */
typedef struct residents {
    gpu_cluster *clusters;
    gpu_block *blocks;
    int64_t slots, cluster_blocks;
    int64_t used_blocks;    /* those of the slots that have held a cluster */
    int64_t started, total; /* clusters */
    bool is_shared;         /* the launch polls, so all its slots are kept filled */
} residents;

gpu_launch kiln_host_current;
const kiln_host_place *kiln_host_position;

static gpu_launch *const launch = &kiln_host_current;
static char fault[KILN_MESSAGE_BYTES];

/* Kept from launch to launch: faulting them in anew would take longer than most kernels. */
static gpu_thread thread_pool[KILN_MOST_FIBERS];
static pending_copy copy_pool[KILN_MOST_FIBERS][MOST_PENDING_COPIES];
static gpu_wave wave_pool[KILN_MOST_FIBERS / KILN_WAVE_SIZE];

void kiln_host_wake(thread_queue *line) {
    launch->pauses = 0;
    if (line->first == NULL) {
        return;
    }
    line->last->next = launch->ready.first;
    if (launch->ready.first == NULL) {
        launch->ready.last = line->last;
    }
    launch->ready.first = line->first;
    *line = (thread_queue){0};
}

static kiln_fiber *take_ready_thread(void) {
    gpu_thread *thread = launch->ready.first;
    launch->ready.first = thread->next;
    if (thread->next != NULL) {
        kiln_fiber_prefetch(thread->next->fiber);
    }
    thread->awaited = NULL;
    launch->running = thread;
    kiln_host_position = &thread->place;
    return thread->fiber;
}

/* Threads hand over to each other while there is nothing for run_grid() to decide. */
static kiln_fiber *find_successor(void) {
    const bool is_plain = launch->ready.first != NULL && fault[0] == '\0' && !launch->has_polled;
    return is_plain ? take_ready_thread() : NULL;
}

void kiln_host_yield(void) {
    kiln_fiber_switch(find_successor());
}

void kiln_host_pause(void) {
    launch->pauses++;
    launch->has_polled = true;
    kiln_host_enqueue(&launch->ready, "a change in memory");
    kiln_host_yield();
}

void kiln_host_record_fault(const char *format, ...) {
    if (fault[0] == '\0') {
        va_list values;
        va_start(values, format);
        vsnprintf(fault, sizeof fault, format, values);
        va_end(values);
    }
}

_Noreturn void kiln_host_fault(const char *what) {
    kiln_host_record_fault("%s", what);
    for (;;) {
        kiln_host_yield();
    }
}

static kiln_fiber *run_thread(void) {
    ((void (*)(const void *))launch->kernel->entry)(launch->arguments);
    gpu_block *block = launch->running->block;
    if (block->meeting.members == 1 && block->engines != NULL) {
        launch->engines->finish(block);
    }
    kiln_host_leave_barriers();
    return find_successor();
}

static kiln_host_index split_number(int64_t number, int64_t width, int64_t height) {
    return (kiln_host_index){(unsigned)(number % width), (unsigned)(number / width % height),
                             (unsigned)(number / width / height)};
}

static kiln_host_place place_block(int64_t cluster_number, int64_t rank) {
    const kiln_grid grid = launch->grid;
    const kiln_grid size = launch->cluster;
    const kiln_host_index outer = split_number(cluster_number, grid.x / size.x, grid.y / size.y);
    const kiln_host_index inner = split_number(rank, size.x, size.y);
    return (kiln_host_place){
        .block = {outer.x * (unsigned)size.x + inner.x, outer.y * (unsigned)size.y + inner.y,
                  outer.z * (unsigned)size.z + inner.z},
        .grid = {(unsigned)grid.x, (unsigned)grid.y, (unsigned)grid.z},
        .shared_bytes = (size_t)launch->kernel->shared_bytes,
        .cluster_rank = (unsigned)rank,
        .cluster_blocks = (unsigned)(size.x * size.y * size.z),
    };
}

static void release_engines(gpu_block *block) {
    if (block->engines != NULL) {
        launch->engines->release(block);
        block->engines = NULL;
    }
}

static kiln_status start_block(gpu_block *block, kiln_host_place place, bool is_reversed) {
    const int threads = launch->kernel->threads;
    release_engines(block);
    memset(block->numbered, 0, sizeof block->numbered);
    memset(block->shared_memory, POISON, (size_t)launch->kernel->shared_bytes);
    place.shared_memory = block->shared_memory;
    const gpu_thread fresh = {.place = place, .block = block};
    for (int turn = 0; turn < threads; turn++) {
        const unsigned number = (unsigned)(is_reversed ? threads - 1 - turn : turn);
        gpu_thread *thread = &block->threads[number];
        const size_t index = (size_t)(thread - thread_pool);
        *thread = fresh;
        thread->place.thread.x = number;
        thread->copies = copy_pool[index];
        thread->fiber = kiln_fiber_start(index, run_thread);
        if (thread->fiber == NULL) {
            return kiln_fail(KILN_OUT_OF_MEMORY, "no memory for a simulated thread's stack");
        }
        thread->wave = &block->waves[number / KILN_WAVE_SIZE];
        thread->wave->meeting.members++;
        push_back(&launch->ready, thread);
    }
    block->meeting.members += threads;
    block->cluster->meeting.members += threads;
    launch->meeting.members += threads;
    return KILN_OK;
}

static kiln_status allocate_block(residents *device) {
    const int64_t index = device->used_blocks++;
    const int64_t waves = kiln_ceil_div(launch->kernel->threads, KILN_WAVE_SIZE);
    gpu_block *block = &device->blocks[index];
    block->shared_memory = malloc((size_t)kiln_max(launch->kernel->shared_bytes, 1));
    if (block->shared_memory == NULL || (index + 1) * waves * KILN_WAVE_SIZE > KILN_MOST_FIBERS) {
        return kiln_fail(KILN_OUT_OF_MEMORY, "no memory for a simulated block");
    }
    block->cluster = &device->clusters[index / device->cluster_blocks];
    block->threads = &thread_pool[index * launch->kernel->threads];
    block->waves = &wave_pool[index * waves];
    for (int64_t wave = 0; wave < waves; wave++) {
        block->waves[wave].meeting = (gpu_barrier){0};
    }
    return KILN_OK;
}

static kiln_status start_cluster(residents *device, int64_t slot) {
    const int64_t number = device->started++;
    gpu_cluster *cluster = &device->clusters[slot];
    *cluster = (gpu_cluster){.blocks = &device->blocks[slot * device->cluster_blocks]};
    for (int64_t rank = 0; rank < device->cluster_blocks; rank++) {
        if (cluster->blocks[rank].shared_memory == NULL) {
            KILN_TRY(allocate_block(device));
        }
        KILN_TRY(start_block(&cluster->blocks[rank], place_block(number, rank),
                             (number * device->cluster_blocks + rank) % 2 != 0));
    }
    return KILN_OK;
}

/* The slot for the next cluster, or -1 if there is no such slot or cluster. */
static int64_t find_free_slot(const residents *device) {
    for (int64_t slot = 0; slot < device->slots && device->started < device->total; slot++) {
        if (device->clusters[slot].meeting.members == 0) {
            return slot;
        }
    }
    return -1;
}

/* Leaves a launch that polls what the other streams might. */
static void share_device(residents *device) {
    static int64_t launches;
    const int64_t choices[] = {device->slots, 1, kiln_ceil_div(device->slots, 2)};
    device->slots = choices[launches++ % 3];
    device->is_shared = true;
}

static bool has_block_to_start(const residents *device) {
    return launch->has_polled && (!device->is_shared || find_free_slot(device) >= 0);
}

static void run_until_stalled(const residents *device) {
    launch->pauses = 0;
    while (launch->ready.first != NULL && fault[0] == '\0' && !has_block_to_start(device) &&
           launch->pauses <= 2 * launch->meeting.members) {
        kiln_fiber_switch(take_ready_thread());
    }
}

static bool advance_engines(const residents *device) {
    for (gpu_block *block = device->blocks; block < device->blocks + device->used_blocks; block++) {
        if (block->engines != NULL && launch->engines->advance(block)) {
            kiln_host_position = &block->threads->place;
            return true;
        }
    }
    return false;
}

/* Names each run of threads that wait for the same thing, as far as the message has room. */
static kiln_status report_deadlock(const residents *device) {
    char text[KILN_MESSAGE_BYTES] = "";
    for (gpu_block *block = device->blocks; block < device->blocks + device->used_blocks; block++) {
        const kiln_host_index at = block->threads->place.block;
        for (int first = 0, end = 0; first < launch->kernel->threads; first = end) {
            const char *awaited = block->threads[first].awaited;
            while (end < launch->kernel->threads && block->threads[end].awaited == awaited) {
                end++;
            }
            const size_t used = strlen(text);
            if (awaited != NULL) {
                snprintf(text + used, sizeof text - used,
                         "%s threads %d-%d of block %u,%u,%u wait for %s", used == 0 ? "" : ";",
                         first, end - 1, at.x, at.y, at.z, awaited);
            }
        }
    }
    return kiln_fail(KILN_DEVICE_ERROR, "kernel deadlock:%s", text);
}

static kiln_status run_grid(residents *device) {
    for (;;) {
        run_until_stalled(device);
        if (fault[0] != '\0') {
            const kiln_host_place *at = kiln_host_position;
            return kiln_fail(KILN_DEVICE_ERROR, "kernel fault in thread %u of block %u,%u,%u: %s",
                             at->thread.x, at->block.x, at->block.y, at->block.z, fault);
        }
        if (advance_engines(device)) {
            continue;
        }
        if (launch->has_polled && !device->is_shared) {
            share_device(device);
            continue;
        }
        const int64_t slot = find_free_slot(device);
        if (slot < 0) {
            return launch->meeting.members == 0 ? KILN_OK : report_deadlock(device);
        }
        KILN_TRY(start_cluster(device, slot));
    }
}

static kiln_status run_alone(gpu_launch wanted, residents *device) {
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    pthread_mutex_lock(&lock);
    *launch = wanted;
    fault[0] = '\0';
    const kiln_status status = run_grid(device);
    for (int64_t index = 0; index < device->used_blocks; index++) {
        release_engines(&device->blocks[index]);
        free(device->blocks[index].shared_memory);
    }
    pthread_mutex_unlock(&lock);
    return status;
}

kiln_status kiln_host_launch_clusters(const kiln_kernel *kernel, kiln_grid grid, kiln_grid cluster,
                                      const void *arguments) {
    int ordinal = 0;
    const kiln_device_info *info = NULL;
    KILN_TRY(kiln_platform_device(&ordinal, &info));
    KILN_TRY(kiln_check_clusters(info, &grid, &cluster));
    const int64_t blocks = grid.x * grid.y * grid.z;
    const int64_t room = kiln_resident_blocks(info, kernel);
    /* A real chip has room for a cluster of any size, so this small one makes room for one. */
    residents device = {.cluster_blocks = cluster.x * cluster.y * cluster.z};
    device.total = blocks / device.cluster_blocks;
    device.slots = kiln_max(kiln_min(room, blocks) / device.cluster_blocks, 1);
    device.clusters = calloc((size_t)device.slots, sizeof *device.clusters);
    device.blocks = calloc((size_t)(device.slots * device.cluster_blocks), sizeof *device.blocks);
    const gpu_launch wanted = {
        .kernel = kernel, .arguments = arguments, .grid = grid, .cluster = cluster};
    const kiln_status status =
        device.clusters != NULL && device.blocks != NULL
            ? run_alone(wanted, &device)
            : kiln_fail(KILN_OUT_OF_MEMORY, "no memory for a simulated grid");
    free(device.clusters);
    free(device.blocks);
    return status;
}
