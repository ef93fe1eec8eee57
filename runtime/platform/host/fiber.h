/* Stacks that take turns on one CPU thread. Callers serialise all use. */
#ifndef KILN_PLATFORM_HOST_FIBER_H
#define KILN_PLATFORM_HOST_FIBER_H

#include <stddef.h>

enum { KILN_MOST_FIBERS = 1 << 14 };

typedef struct kiln_fiber kiln_fiber;

/* Returns the fiber that goes on after it. Here and below, NULL is the CPU thread's own stack. */
typedef kiln_fiber *kiln_fiber_body(void);

/* The pool's fiber number `index`, set to run `body` from its start, whatever it did before.
 * NULL if there is no memory for it. */
kiln_fiber *kiln_fiber_start(size_t index, kiln_fiber_body *body);

/* Pauses the caller's stack, until another switches to it. */
void kiln_fiber_switch(kiln_fiber *next);

/* Starts to bring the top of a paused fiber's stack into the cache. */
void kiln_fiber_prefetch(const kiln_fiber *fiber);

#endif
