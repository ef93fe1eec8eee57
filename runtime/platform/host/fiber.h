/* Stacks that take turns on one CPU thread. Callers serialise all use. */
#ifndef KILN_PLATFORM_HOST_FIBER_H
#define KILN_PLATFORM_HOST_FIBER_H

#include <stddef.h>

enum { KILN_MOST_FIBERS = 1 << 14 };

typedef struct kiln_fiber kiln_fiber;

/* The pool's fiber number `index`, set to run `body` from its start, whatever it did before.
 * NULL if there is no memory for it. */
kiln_fiber *kiln_fiber_start(size_t index, void (*body)(void));

/* Runs the fiber until it suspends or its body returns. */
void kiln_fiber_resume(kiln_fiber *fiber);

/* From inside a fiber: goes back to whoever resumed it. */
void kiln_fiber_suspend(void);

#endif
