/* 100,000 plans of every kind, made and destroyed or refused, leave the heap as it was. */
#include "tests/support/check.h"
#include "tests/support/every_operation.h"

#include <malloc.h>

enum { PLANS = 100000, SHAPES = 4, KEPT_PLANS = 100 };

/* The allocator's own caches count as in use. A leak of one block in each hundred plans is more. */
enum { SLACK_BYTES = 8 << 10 };

/* A sanitizer has its own heap. This is null in a program without one. */
size_t __sanitizer_get_current_allocated_bytes(void) __attribute__((weak));

static bench_job jobs[SHAPES * MOST_OPERATIONS];

static int64_t heap_bytes(void) {
    if (__sanitizer_get_current_allocated_bytes != NULL) {
        return (int64_t)__sanitizer_get_current_allocated_bytes();
    }
    const struct mallinfo2 heap = mallinfo2();
    return (int64_t)(heap.uordblks + heap.hblkhd);
}

static void make_and_destroy(int job_count, int plans) {
    const kiln_plan_options refused = {.size = sizeof refused, .instance = "no_such_instance"};
    for (int turn = 0; turn < plans; turn++) {
        const bench_job *job = &jobs[turn % job_count];
        kiln_plan *plan = NULL;
        CHECK_OK(plan_layer(job, NULL, &plan));
        kiln_plan_destroy(plan);
        CHECK(turn % 13 != 0 || plan_layer(job, &refused, &plan) == KILN_INVALID_ARGUMENT);
    }
}

static void check_that_a_leak_would_show(void) {
    kiln_plan *kept[KEPT_PLANS];
    const int64_t before = heap_bytes();
    for (int index = 0; index < KEPT_PLANS; index++) {
        CHECK_OK(plan_layer(&jobs[0], NULL, &kept[index]));
    }
    CHECK(heap_bytes() - before > SLACK_BYTES);
    for (int index = 0; index < KEPT_PLANS; index++) {
        kiln_plan_destroy(kept[index]);
    }
}

int main(void) {
    const int job_count = SHAPES * count_operations();
    for (int index = 0; index < job_count; index++) {
        const int shape = index % SHAPES;
        make_layer(&jobs[index], index / SHAPES, 1 + 9 * shape, 3 + 61 * shape, 7 << shape);
    }
    make_and_destroy(job_count, job_count); /* a GPU's runtime loads each kernel once */
    check_that_a_leak_would_show();
    const int64_t before = heap_bytes();
    make_and_destroy(job_count, PLANS);
    const int64_t growth = heap_bytes() - before;
    CHECK_THAT(growth <= SLACK_BYTES, "the heap grew by %lld bytes", (long long)growth);
    return test_status();
}
