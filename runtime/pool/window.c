/* Where a pooling's windows lie, and whether each holds an element. */
#include "core/arithmetic.h"
#include "pool/problem.h"

#include <inttypes.h>

static kiln_status check_field(const char *field, int entry, int64_t value, int64_t least) {
    if (value < least || value > KILN_MAX_EXTENT) {
        return kiln_invalid("window.%s[%d] is %" PRId64 "; it must be from %" PRId64 " to 2^56",
                            field, entry, value, least);
    }
    return KILN_OK;
}

static kiln_status check_entry(const kiln_pool_window *window, int entry) {
    KILN_TRY(check_field("lengths", entry, window->lengths[entry], 1));
    KILN_TRY(check_field("strides", entry, window->strides[entry], 0));
    KILN_TRY(check_field("dilations", entry, window->dilations[entry], 0));
    KILN_TRY(check_field("pads_begin", entry, window->pads_begin[entry], 0));
    KILN_TRY(check_field("pads_end", entry, window->pads_end[entry], 0));
    if (window->dilations[entry] > KILN_MAX_EXTENT / window->lengths[entry]) {
        return kiln_invalid("window.dilations[%d] is %" PRId64 ", which spreads %" PRId64
                            " taps over more than 2^56 elements",
                            entry, window->dilations[entry], window->lengths[entry]);
    }
    return KILN_OK;
}

static bool holds_an_element(const kiln_pool_axis *axis, int64_t output) {
    const int64_t start = output * axis->stride - axis->pad;
    const int64_t tap = start < 0 ? kiln_ceil_div(-start, axis->dilation.value) : 0;
    return tap < axis->window && start + tap * axis->dilation.value < axis->length;
}

/* The output of a window that holds only padding, or -1. */
static int64_t find_empty_window(const kiln_pool_axis *axis) {
    /* Windows between the ends can only miss by stepping over the input. Whether they do repeats
     * with their first tap's position modulo the dilation. */
    const int64_t dilation = axis->dilation.value;
    const int64_t period =
        dilation > axis->length ? dilation / kiln_gcd(dilation, axis->stride) : 1;
    for (int64_t output = 0; output < kiln_min(period, axis->outputs); output++) {
        if (!holds_an_element(axis, output)) {
            return output;
        }
    }
    return holds_an_element(axis, axis->outputs - 1) ? -1 : axis->outputs - 1;
}

static kiln_status place_on_axis(const char *name, const kiln_pool_window *window, int entry,
                                 kiln_pool_axis *axis) {
    KILN_TRY(check_entry(window, entry));
    axis->window = window->lengths[entry];
    axis->stride = kiln_max(window->strides[entry], 1);
    axis->dilation =
        kiln_pool_make_count(axis->window > 1 ? kiln_max(window->dilations[entry], 1) : 1);
    axis->pad = window->pads_begin[entry];
    axis->counted_first = -axis->pad;
    axis->counted_end = axis->length + window->pads_end[entry];

    const bool is_ceil = window->rounding == KILN_POOL_CEIL;
    const int64_t reach = (axis->window - 1) * axis->dilation.value + 1;
    const int64_t padded = axis->counted_end - axis->counted_first;
    const int64_t slack = padded - reach + (is_ceil ? axis->stride - 1 : 0);
    if (slack < 0) {
        return kiln_invalid("window.lengths[%d] is %" PRId64 " and reaches over %" PRId64
                            " elements, but %s.lengths[%d] is only %" PRId64 " with its pads",
                            entry, axis->window, reach, name, entry + 2, padded);
    }
    axis->outputs = slack / axis->stride + 1;
    if (is_ceil && axis->outputs > 1 &&
        (axis->outputs - 1) * axis->stride >= axis->length + axis->pad) {
        axis->outputs--;
    }
    const int64_t empty = find_empty_window(axis);
    if (empty >= 0) {
        return kiln_invalid("window %" PRId64
                            " on axis %d holds no element of %s: %s.lengths[%d] is "
                            "%" PRId64 ", window.pads_begin[%d] is %" PRId64 ", pads_end %" PRId64
                            ", lengths %" PRId64 " and dilations %" PRId64,
                            empty, entry + 2, name, name, entry + 2, axis->length, entry, axis->pad,
                            window->pads_end[entry], axis->window, axis->dilation.value);
    }
    return KILN_OK;
}

static kiln_pool_axis without_window(int64_t length) {
    return (kiln_pool_axis){
        .length = length,
        .outputs = length,
        .window = 1,
        .stride = 1,
        .dilation = kiln_pool_make_count(1),
        .counted_end = length,
    };
}

kiln_status kiln_pool_place_windows(const char *name, const kiln_tensor *x,
                                    const kiln_pool_window *window,
                                    kiln_pool_axis axes[KILN_POOL_AXES]) {
    KILN_TRY(kiln_check_tensor(name, x));
    KILN_TRY(kiln_check_rank(name, x, 3, KILN_POOL_AXES));
    if (window->rounding != KILN_POOL_FLOOR && window->rounding != KILN_POOL_CEIL) {
        return kiln_invalid("window.rounding is %d, which is no kiln_pool_rounding",
                            (int)window->rounding);
    }
    axes[KILN_POOL_FIRST] = without_window(1);
    axes[KILN_POOL_MIDDLE] = without_window(1);
    for (int axis = 0; axis < x->rank; axis++) {
        kiln_pool_axis *placed = &axes[kiln_pool_axis_of(x->rank, axis)];
        *placed = without_window(x->lengths[axis]);
        KILN_TRY(axis < 2 ? KILN_OK : place_on_axis(name, window, axis - 2, placed));
    }
    return KILN_OK;
}

kiln_status kiln_pool_output_lengths(const kiln_tensor *x, const kiln_pool_window *window,
                                     int64_t *lengths) {
    if (x == NULL || window == NULL || lengths == NULL) {
        return kiln_invalid("%s is NULL", x == NULL ? "x" : window == NULL ? "window" : "lengths");
    }
    kiln_pool_axis axes[KILN_POOL_AXES];
    KILN_TRY(kiln_pool_place_windows("x", x, window, axes));
    for (int axis = 0; axis < x->rank; axis++) {
        lengths[axis] = axes[kiln_pool_axis_of(x->rank, axis)].outputs;
    }
    return KILN_OK;
}

kiln_pool_count kiln_pool_make_count(int64_t value) {
    return (kiln_pool_count){value, kiln_make_divisor(kiln_clamp(value, 1, INT32_MAX))};
}

int64_t kiln_pool_real_taps(const kiln_pool_axis *axis) {
    return kiln_min(axis->window, kiln_ceil_div(axis->length, axis->dilation.value));
}

double kiln_pool_overlap(const kiln_pool_axis *axis) {
    return fmax(fmin((double)axis->window / (double)axis->stride, (double)axis->outputs), 1);
}

bool kiln_pool_is_channels_last(const kiln_pool_axis *axes) {
    int place = KILN_POOL_LAST;
    while (place > KILN_POOL_FIRST && axes[place].length == 1) {
        place--;
    }
    const int64_t stride = axes[KILN_POOL_CHANNEL].strides[KILN_POOL_X];
    return stride != 0 && stride < axes[place].strides[KILN_POOL_X];
}

static bool is_one_whole_window(const kiln_pool_axis *axis) {
    return axis->window == axis->length && axis->outputs == 1 && axis->pad == 0 &&
           axis->dilation.value == 1;
}

void kiln_pool_merge_whole_axes(kiln_pool_axis *axes) {
    kiln_pool_axis *last = &axes[KILN_POOL_LAST];
    for (int place = KILN_POOL_MIDDLE; place >= KILN_POOL_FIRST; place--) {
        kiln_pool_axis *outer = &axes[place];
        const int64_t stride = outer->strides[KILN_POOL_X];
        if (!is_one_whole_window(last) || !is_one_whole_window(outer) ||
            (last->length > 1 && outer->length > 1 &&
             stride != last->strides[KILN_POOL_X] * last->length)) {
            return;
        }
        last->strides[KILN_POOL_X] = last->length > 1 ? last->strides[KILN_POOL_X] : stride;
        last->length = last->window = last->counted_end = last->length * outer->length;
        outer->length = outer->window = 1;
    }
}

void kiln_pool_fill_absent_rows(kiln_pool_axis *axes, int place) {
    const kiln_pool_axis *rows = &axes[place];
    const int64_t stride = kiln_max(rows->strides[KILN_POOL_X], rows->strides[KILN_POOL_Y]);
    if (kiln_pool_is_absent(&axes[KILN_POOL_FIRST]) &&
        kiln_pool_is_absent(&axes[KILN_POOL_MIDDLE]) && rows->length * stride < INT64_C(1) << 27) {
        kiln_pool_swap_axes(axes, KILN_POOL_MIDDLE, place);
    }
}

bool kiln_pool_is_global(const kiln_pool_axis *axes) {
    bool is_global = is_one_whole_window(&axes[KILN_POOL_LAST]);
    for (int axis = KILN_POOL_FIRST; axis < KILN_POOL_LAST; axis++) {
        is_global &= is_one_whole_window(&axes[axis]) && axes[axis].length == 1;
    }
    return is_global;
}
