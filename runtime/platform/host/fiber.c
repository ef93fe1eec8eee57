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
enum { LINE_BYTES = 64, STAGGER_BYTES = 9 * LINE_BYTES, STAGGERS = 64 };
enum { PREFETCHED_LINES = 4 };

/* AddressSanitizer must be told of each switch. These are null in a program without it. */
void __sanitizer_start_switch_fiber(void **fake_stack, const void *bottom, size_t bytes)
    __attribute__((weak));
void __sanitizer_finish_switch_fiber(void *fake_stack, const void **old_bottom, size_t *old_bytes)
    __attribute__((weak));
void __asan_unpoison_memory_region(const volatile void *start, size_t bytes) __attribute__((weak));

/* The sanitizer would clear a whole stack's marks before each jump. */
#define UNCHECKED __attribute__((no_sanitize("address", "undefined")))
#define SWITCHES __attribute__((noinline)) UNCHECKED

typedef void *context_words[5];

struct kiln_fiber {
    context_words start;
    context_words paused;
    bool is_paused;
    const char *top; /* about where it last paused */
    kiln_fiber_body *body;
    const void *stack;
    size_t stack_bytes;
    void *fake_stack;
};

static kiln_fiber *pool[KILN_MOST_FIBERS];
static kiln_fiber own_stack;
static kiln_fiber *running = &own_stack, *previous;

static UNCHECKED void leave_stack(kiln_fiber *next) {
    previous = running;
    running = next;
    if (__sanitizer_start_switch_fiber != NULL) {
        __sanitizer_start_switch_fiber(&previous->fake_stack, next->stack, next->stack_bytes);
    }
}

static UNCHECKED void enter_stack(void) {
    if (__sanitizer_finish_switch_fiber != NULL) {
        __sanitizer_finish_switch_fiber(running->fake_stack, &previous->stack,
                                        &previous->stack_bytes);
    }
}

static SWITCHES void jump(kiln_fiber *next) {
    leave_stack(next != NULL ? next : &own_stack);
    __builtin_longjmp(running->is_paused ? running->paused : running->start, 1);
}

/* The bottom frame of every fiber. It never returns, so `start` stays valid. */
static SWITCHES void fiber_base(void) {
    if (__builtin_setjmp(running->start) == 0) {
        enter_stack();
        jump(NULL);
    }
    enter_stack();
    kiln_fiber *next = running->body();
    running->is_paused = false;
    jump(next);
}

static SWITCHES void enter_new_stack(kiln_fiber *fiber, ucontext_t *context) {
    own_stack.is_paused = true;
    if (__builtin_setjmp(own_stack.paused) == 0) {
        leave_stack(fiber);
        setcontext(context);
    }
    enter_stack();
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
    fiber->top =
        (const char *)fiber->stack + context.uc_stack.ss_size - PREFETCHED_LINES * LINE_BYTES;
    enter_new_stack(fiber, &context);
    return fiber;
}

kiln_fiber *kiln_fiber_start(size_t index, kiln_fiber_body *body) {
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

SWITCHES void kiln_fiber_switch(kiln_fiber *next) {
    running->is_paused = true;
    running->top = (const char *)&next;
    if (__builtin_setjmp(running->paused) == 0) {
#ifdef __x86_64__
        /* The call below, unseen by the CPU's predictor of returns. Since it never returns, each of
         * the next fiber's returns would be mispredicted, which is most of a switch's time. */
        __asm__ volatile("push $0; jmp *%1" : : "D"(next), "r"(jump) : "memory");
#endif
        jump(next);
    }
    enter_stack();
}

UNCHECKED void kiln_fiber_prefetch(const kiln_fiber *fiber) {
    for (int line = 0; line < PREFETCHED_LINES; line++) {
        __builtin_prefetch(fiber->top + line * LINE_BYTES);
    }
}
