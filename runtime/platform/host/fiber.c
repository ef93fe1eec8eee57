/* makecontext enters each stack once. After that, switches are the compiler's own setjmp and
 * longjmp. swapcontext makes a system call each time, and so does the C library's longjmp under a
 * sanitizer. */
#include "platform/host/fiber.h"

#include <stdbool.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <ucontext.h>

enum { STACK_BYTES = 256 << 10, GUARD_BYTES = 64 << 10 };

/* Stacks start at staggered depths. Otherwise the same frame of each would fall into the same few
 * sets of the CPU's caches. */
enum { STAGGER_BYTES = 9 * 64, STAGGERS = 64 };

/* AddressSanitizer must be told of each switch. These are null in a program without it. */
void __sanitizer_start_switch_fiber(void **fake_stack, const void *bottom, size_t bytes)
    __attribute__((weak));
void __sanitizer_finish_switch_fiber(void *fake_stack, const void **old_bottom, size_t *old_bytes)
    __attribute__((weak));
void __asan_unpoison_memory_region(const volatile void *start, size_t bytes) __attribute__((weak));

/* The sanitizer would clear a whole stack's marks before each jump. */
#define SWITCHES __attribute__((noinline, no_sanitize("address", "undefined")))

typedef void *context_words[5];

struct kiln_fiber {
    context_words start;
    context_words paused;
    bool is_paused;
    void (*body)(void);
    const void *stack;
    size_t stack_bytes;
    void *fake_stack;
};

static kiln_fiber *pool[KILN_MOST_FIBERS];
static kiln_fiber scheduler;
static kiln_fiber *running;

static void leave_stack(kiln_fiber *from, const kiln_fiber *to) {
    if (__sanitizer_start_switch_fiber != NULL) {
        __sanitizer_start_switch_fiber(&from->fake_stack, to->stack, to->stack_bytes);
    }
}

static void enter_stack(const kiln_fiber *to, kiln_fiber *from) {
    if (__sanitizer_finish_switch_fiber != NULL) {
        __sanitizer_finish_switch_fiber(to->fake_stack, &from->stack, &from->stack_bytes);
    }
}

static SWITCHES void jump(kiln_fiber *from, const kiln_fiber *to, context_words place) {
    leave_stack(from, to);
    __builtin_longjmp(place, 1);
}

/* The bottom frame of every fiber. It never returns, so `start` stays valid. */
static SWITCHES void fiber_base(void) {
    if (__builtin_setjmp(running->start) == 0) {
        enter_stack(running, &scheduler);
    } else {
        enter_stack(running, &scheduler);
        running->body();
        running->is_paused = false;
    }
    jump(running, &scheduler, scheduler.paused);
}

static SWITCHES void enter_new_stack(ucontext_t *context) {
    if (__builtin_setjmp(scheduler.paused) == 0) {
        leave_stack(&scheduler, running);
        setcontext(context);
    }
    enter_stack(&scheduler, running);
}

static kiln_fiber *make_fiber(size_t index) {
    ucontext_t context;
    getcontext(&context);
    kiln_fiber *fiber = calloc(1, sizeof *fiber);
    if (fiber == NULL) {
        return NULL;
    }
    char *mapping = mmap(NULL, GUARD_BYTES + STACK_BYTES, PROT_READ | PROT_WRITE,
                         MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | MAP_STACK, -1, 0);
    if (mapping == MAP_FAILED) {
        free(fiber);
        return NULL;
    }
    mprotect(mapping, GUARD_BYTES, PROT_NONE);
    fiber->stack = mapping + GUARD_BYTES;
    fiber->stack_bytes = STACK_BYTES;
    context.uc_stack = (stack_t){.ss_sp = mapping + GUARD_BYTES,
                                 .ss_size = STACK_BYTES - index % STAGGERS * STAGGER_BYTES};
    makecontext(&context, fiber_base, 0);
    running = fiber;
    enter_new_stack(&context);
    return fiber;
}

kiln_fiber *kiln_fiber_start(size_t index, void (*body)(void)) {
    if (pool[index] == NULL) {
        pool[index] = make_fiber(index);
    }
    kiln_fiber *fiber = pool[index];
    if (fiber == NULL) {
        return NULL;
    }
    if (fiber->is_paused && __asan_unpoison_memory_region != NULL) { /* frames that a fault left */
        __asan_unpoison_memory_region(fiber->stack, fiber->stack_bytes);
    }
    fiber->is_paused = false;
    fiber->body = body;
    return fiber;
}

SWITCHES void kiln_fiber_resume(kiln_fiber *fiber) {
    running = fiber;
    if (__builtin_setjmp(scheduler.paused) == 0) {
        jump(&scheduler, running, running->is_paused ? running->paused : running->start);
    }
    enter_stack(&scheduler, running);
}

SWITCHES void kiln_fiber_suspend(void) {
    running->is_paused = true;
    if (__builtin_setjmp(running->paused) == 0) {
        jump(running, &scheduler, scheduler.paused);
    }
    enter_stack(running, &scheduler);
}
