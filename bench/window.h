/* The flags of a sliding window, which convolution and pooling share. */
#ifndef BENCH_WINDOW_H
#define BENCH_WINDOW_H

#include "bench/flags.h"

#include <kiln/tensor.h>

enum { BENCH_MOST_WINDOW_AXES = 3 };

#define BENCH_WINDOW_HELP                                                                          \
    "    --window W,...   --stride S,... (1)   --dilation D,... (1)   --pad P,... (0)\n"           \
    "    --pad-end P,... (as --pad)\n"

/* Entry 0 is for the tensor's axis 2. Entries from `axes` on are 0. */
typedef struct bench_window {
    int axes;
    int64_t size[BENCH_MOST_WINDOW_AXES];
    int64_t stride[BENCH_MOST_WINDOW_AXES];
    int64_t dilation[BENCH_MOST_WINDOW_AXES];
    int64_t pad[BENCH_MOST_WINDOW_AXES];
    int64_t pad_end[BENCH_MOST_WINDOW_AXES];
} bench_window;

/* Reads the window that slides over `x`. No value passes 2^31 - 1, so a few can be added and any
 * two multiplied without overflow. Whether the window fits is the operation's to say. */
bool bench_take_window(bench_flags *flags, const kiln_tensor *x, bench_window *window);

/* From the window's first element to its last, both counted. */
static inline int64_t bench_window_reach(const bench_window *window, int axis) {
    return (window->size[axis] - 1) * window->dilation[axis] + 1;
}

/* How many of an axis's `length` elements lie under at least one of its first `outputs` windows. */
int64_t bench_window_touched(const bench_window *window, int axis, int64_t length, int64_t outputs);

#endif
