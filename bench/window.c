#include "bench/window.h"

#include <inttypes.h>

enum { MOST_COUNTED_TAPS = 64 };

/* `values` holds the defaults. */
static bool take_axes(bench_flags *flags, const char *name, int axes, int64_t least,
                      int64_t *values) {
    int64_t given[KILN_MAX_RANK];
    int count = 0;
    BENCH_TRY(bench_take_list(flags, name, KILN_MAX_RANK, given, &count));
    if (count != 0 && count != axes) {
        return bench_fail("%s has %d value%s, but --shape has %d spatial ax%cs", name, count,
                          count == 1 ? "" : "s", axes, axes == 1 ? 'i' : 'e');
    }
    for (int axis = 0; axis < count; axis++) {
        if (given[axis] < least || given[axis] > INT32_MAX) {
            return bench_fail("%s has %" PRId64 "; use %" PRId64 " to %d", name, given[axis], least,
                              INT32_MAX);
        }
        values[axis] = given[axis];
    }
    return true;
}

bool bench_take_window(bench_flags *flags, const kiln_tensor *x, bench_window *window) {
    const int axes = x->rank - 2;
    if (axes < 1 || axes > BENCH_MOST_WINDOW_AXES) {
        return bench_fail("--shape has %d value%s; use N, C and 1 to %d spatial lengths", x->rank,
                          x->rank == 1 ? "" : "s", BENCH_MOST_WINDOW_AXES);
    }
    *window = (bench_window){.axes = axes};
    for (int axis = 0; axis < axes; axis++) {
        window->stride[axis] = 1;
        window->dilation[axis] = 1;
    }
    BENCH_TRY(bench_require_flag(flags, "--window"));
    BENCH_TRY(take_axes(flags, "--window", axes, 1, window->size));
    BENCH_TRY(take_axes(flags, "--stride", axes, 1, window->stride));
    BENCH_TRY(take_axes(flags, "--dilation", axes, 1, window->dilation));
    BENCH_TRY(take_axes(flags, "--pad", axes, 0, window->pad));
    for (int axis = 0; axis < axes; axis++) {
        window->pad_end[axis] = window->pad[axis];
    }
    return take_axes(flags, "--pad-end", axes, 0, window->pad_end);
}

static bool is_touched(const bench_window *window, int axis, int64_t outputs, int64_t position) {
    const int64_t stride = window->stride[axis];
    for (int64_t tap = 0; tap < window->size[axis]; tap++) {
        const int64_t start = position + window->pad[axis] - tap * window->dilation[axis];
        if (start >= 0 && start % stride == 0 && start / stride < outputs) {
            return true;
        }
    }
    return false;
}

int64_t bench_window_touched(const bench_window *window, int axis, int64_t length,
                             int64_t outputs) {
    /* Counting takes a step for each tap. Very long windows are taken to overlap only if they must.
     */
    if (window->size[axis] > MOST_COUNTED_TAPS) {
        return outputs > length / window->size[axis] ? length : outputs * window->size[axis];
    }
    /* A long axis repeats itself, so its start stands for the rest. */
    const int64_t sampled = length < 1 << 16 ? length : 1 << 16;
    int64_t touched = 0;
    for (int64_t position = 0; position < sampled; position++) {
        touched += is_touched(window, axis, outputs, position);
    }
    return sampled == length ? touched
                             : (int64_t)((double)touched / (double)sampled * (double)length);
}
