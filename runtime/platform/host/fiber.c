/* makecontext enters each stack once. After that, switches are _setjmp and _longjmp, which unlike
 * swapcontext make no system call. The fortified longjmp would refuse to change stacks. */
#undef _FORTIFY_SOURCE

#include "platform/host/fiber.h"

#include <setjmp.h>
#include <stdbool.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <ucontext.h>

enum { STACK_BYTES = 256 << 10, GUARD_BYTES = 64 << 10, MOST_FIBERS = 1 << 14 };

/* AddressSanitizer must be told of each switch. These are null in a program without it. */
void __sanitizer_start_switch_fiber(void **fake_stack, const void *bottom, size_t bytes)
    __attribute__((weak));
void __sanitizer_finish_switch_fiber(void *fake_stack, const void **old_bottom, size_t *old_bytes)
    __attribute__((weak));

struct kiln_fiber {
    jmp_buf start;
    jmp_buf paused;
    bool is_paused;
    void (*body)(void);
    const void *stack;
    size_t stack_bytes;
    void *fake_stack;
};

static kiln_fiber *pool[MOST_FIBERS];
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

static _Noreturn void return_to_scheduler(void) {
    leave_stack(running, &scheduler);
    _longjmp(scheduler.paused, 1);
}

/* The bottom frame of every fiber. It never returns, so `start` stays valid. */
static void fiber_base(void) {
    if (_setjmp(running->start) == 0) {
        enter_stack(running, &scheduler);
    } else {
        enter_stack(running, &scheduler);
        running->body();
    }
    return_to_scheduler();
}

static void enter_new_stack(ucontext_t *context) {
    if (_setjmp(scheduler.paused) == 0) {
        leave_stack(&scheduler, running);
        setcontext(context);
    }
    enter_stack(&scheduler, running);
}

static kiln_fiber *make_fiber(void) {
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
    context.uc_stack = (stack_t){.ss_sp = mapping + GUARD_BYTES, .ss_size = STACK_BYTES};
    makecontext(&context, fiber_base, 0);
    running = fiber;
    enter_new_stack(&context);
    return fiber;
}

kiln_fiber *kiln_fiber_start(size_t index, void (*body)(void)) {
    if (index >= MOST_FIBERS) {
        return NULL;
    }
    if (pool[index] == NULL) {
        pool[index] = make_fiber();
    }
    if (pool[index] != NULL) {
        pool[index]->is_paused = false;
        pool[index]->body = body;
    }
    return pool[index];
}

void kiln_fiber_resume(kiln_fiber *fiber) {
    running = fiber;
    if (_setjmp(scheduler.paused) == 0) {
        leave_stack(&scheduler, running);
        _longjmp(running->is_paused ? running->paused : running->start, 1);
    }
    enter_stack(&scheduler, running);
}

void kiln_fiber_suspend(void) {
    running->is_paused = true;
    if (_setjmp(running->paused) == 0) {
        return_to_scheduler();
    }
    enter_stack(running, &scheduler);
}
