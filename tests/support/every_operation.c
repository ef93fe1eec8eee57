#include "tests/support/every_operation.h"

#include "tests/support/check.h"

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>

int count_operations(void) {
    int count = 0;
    while (count < MOST_OPERATIONS && bench_operations[count] != NULL) {
        count++;
    }
    CHECK(bench_operations[count] == NULL);
    return count;
}

void make_layer(bench_job *job, int operation, int batch, int channels, int side) {
    const char *verb = bench_operations[operation]->verb;
    char line[BENCH_LINE_BYTES] = "";
    append(line, "%s --dtype f16 --layout nhwc --shape %d,%d,%d,%d", verb, batch, channels, side,
           side);
    if (strstr(verb, "conv") != NULL) {
        append(line, " --filters %d --window 3,3 --pad 1,1", channels);
    } else if (strstr(verb, "pool") != NULL) {
        append(line, " --window 3,3 --stride 2,2 --pad 1,1 --indices plane");
    } else if (strstr(verb, "elementwise") != NULL) {
        append(line, " --fn add");
    }
    bench_settings settings = bench_default_settings();
    settings.times = false;
    if (!bench_parse_job(job, line, &settings)) {
        printf("%s: %s\n", line, bench_message());
        abort();
    }
}

kiln_status plan_layer(const bench_job *job, const kiln_plan_options *options, kiln_plan **plan) {
    return job->problem.operation->plan(&job->problem, options, plan);
}

typedef struct worker {
    pthread_t thread;
    pthread_barrier_t *start;
    void (*work)(int number);
    int number;
} worker;

static void *start_work(void *argument) {
    const worker *self = argument;
    pthread_barrier_wait(self->start);
    self->work(self->number);
    return NULL;
}

void run_threads(void (*work)(int number)) {
    worker workers[THREADS];
    pthread_barrier_t start;
    pthread_barrier_init(&start, NULL, THREADS);
    for (int number = 0; number < THREADS; number++) {
        worker *own = &workers[number];
        *own = (worker){.start = &start, .work = work, .number = number};
        if (!CHECK(pthread_create(&own->thread, NULL, start_work, own) == 0)) {
            abort();
        }
    }
    for (int number = 0; number < THREADS; number++) {
        CHECK(pthread_join(workers[number].thread, NULL) == 0);
    }
    pthread_barrier_destroy(&start);
}
