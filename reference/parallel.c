#include <kiln/reference/base.h>
#include <pthread.h>
#include <stdatomic.h>
#include <unistd.h>

enum { MOST_THREADS = 64 };

typedef struct job {
    void (*work)(void *context, int64_t item);
    void *context;
    int64_t count;
    _Atomic int64_t next;
} job;

static void *take_items(void *argument) {
    job *shared = argument;
    for (int64_t item = shared->next++; item < shared->count; item = shared->next++) {
        shared->work(shared->context, item);
    }
    return NULL;
}

void kiln_reference_parallel(int64_t count, void (*work)(void *context, int64_t item),
                             void *context) {
    job shared = {.work = work, .context = context, .count = count};
    pthread_t helpers[MOST_THREADS];
    const int64_t cores = count > 1 ? sysconf(_SC_NPROCESSORS_ONLN) : 1;
    int started = 0;
    while (started + 1 < cores && started + 1 < count && started < MOST_THREADS &&
           pthread_create(&helpers[started], NULL, take_items, &shared) == 0) {
        started++;
    }
    take_items(&shared);
    while (started > 0) {
        pthread_join(helpers[--started], NULL);
    }
}
