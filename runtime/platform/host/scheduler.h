/* What the parts of the simulator share: its threads, waves, blocks and clusters, and how they
 * wait. Kernels see only simulator.h. */
#ifndef KILN_PLATFORM_HOST_SCHEDULER_H
#define KILN_PLATFORM_HOST_SCHEDULER_H

#include "platform/host/fiber.h"
#include "platform/host/simulator.h"

/* Bytes of POISON are NaN in every floating type. */
enum { POISON = 0xff, MOST_PENDING_COPIES = 256, NUMBERED_BARRIERS = 16 };

typedef struct gpu_thread gpu_thread;
typedef struct gpu_cluster gpu_cluster;

typedef struct thread_queue {
    gpu_thread *first, *last;
} thread_queue;

typedef struct gpu_barrier {
    thread_queue waiting;
    int64_t arrived;
    int64_t members; /* unless it is a numbered one, the threads that have not yet returned */
    unsigned phase;
} gpu_barrier;

typedef struct gpu_wave {
    gpu_barrier meeting;
    kiln_host_lane lanes[2][KILN_WAVE_SIZE]; /* gathers alternate, so one barrier each is enough */
    uint64_t serials[2]; /* of those gathers: no two of any waves have the same */
} gpu_wave;

typedef struct gpu_block {
    gpu_barrier meeting;
    gpu_barrier numbered[NUMBERED_BARRIERS];
    gpu_cluster *cluster;
    unsigned char *shared_memory;
    gpu_wave *waves;
    gpu_thread *threads;
    void *engines; /* the state of gpu_engines, if the block has used them */
} gpu_block;

struct gpu_cluster {
    gpu_barrier meeting;
    gpu_block *blocks;
};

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
    gpu_block *block;
    const char *awaited; /* for the report of a deadlock; NULL unless it waits */
    unsigned gathers;
    unsigned cluster_arrivals, cluster_waits;
    unsigned groups, copies_started, copies_landed;
    pending_copy *copies; /* a ring of MOST_PENDING_COPIES */
};

/* Hardware that works beside the threads. Its model sets these when a kernel first uses it. */
typedef struct gpu_engines {
    /* No thread can run: does the least that may let one, or returns false. */
    bool (*advance)(gpu_block *block);
    /* From the block's last thread. It faults if work is left undone. */
    void (*finish)(gpu_block *block);
    void (*release)(gpu_block *block);
} gpu_engines;

typedef struct gpu_launch {
    const kiln_kernel *kernel;
    const void *arguments;
    kiln_grid grid, cluster;
    gpu_barrier meeting;
    thread_queue ready;
    gpu_thread *running;
    int64_t pauses; /* since a thread last did anything else */
    bool has_polled;
    const gpu_engines *engines;
} gpu_launch;

extern gpu_launch kiln_host_current;

static inline void push_back(thread_queue *line, gpu_thread *thread) {
    thread->next = NULL;
    *(line->first != NULL ? &line->last->next : &line->first) = thread;
    line->last = thread;
}

/* Puts the running thread in `line`, before it yields. `awaited` must last until it is woken. */
static inline void kiln_host_enqueue(thread_queue *line, const char *awaited) {
    kiln_host_current.running->awaited = awaited;
    push_back(line, kiln_host_current.running);
}

/* Lets others run, until the running thread has been woken and its turn has come. */
void kiln_host_yield(void);

/* Empties the line. Its threads run before all others. */
void kiln_host_wake(thread_queue *line);

/* The running thread, which has returned, stops counting towards its barriers. */
void kiln_host_leave_barriers(void);

/* Tells the running thread's last gather from every other. Its wave's lanes all get the same. */
static inline uint64_t kiln_host_gather_serial(void) {
    const gpu_thread *self = kiln_host_current.running;
    return self->wave->serials[self->gathers % 2];
}

/* A block of the running thread's cluster. Faults unless it is sure to be running. */
gpu_block *kiln_host_peer(uint32_t rank);

/* Ends the launch with an error, also from outside a thread. Only the first one is kept. */
void kiln_host_record_fault(const char *format, ...) __attribute__((format(printf, 1, 2)));

#define KILN_HOST_FAULT(...) (kiln_host_record_fault(__VA_ARGS__), kiln_host_fault(""))

#endif
