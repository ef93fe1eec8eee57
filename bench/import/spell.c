#include "bench/import/spell.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

void import_append(import_line *line, const char *format, ...) {
    const size_t used = strlen(line->text);
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(line->text + used, sizeof line->text - used, format, arguments);
    va_end(arguments);
}

static void append_list(import_line *line, const char *start, const int64_t *values, int count) {
    for (int index = 0; index < count; index++) {
        import_append(line, "%s%" PRId64, index == 0 ? start : ",", values[index]);
    }
}

static bool are_all(const int64_t *values, int count, int64_t value) {
    for (int index = 0; index < count; index++) {
        BENCH_TRY(values[index] == value);
    }
    return true;
}

/* Strides of axes shorter than `least_length` are not compared. */
static bool is_packed(const kiln_tensor *tensor, kiln_layout layout, int64_t least_length) {
    kiln_tensor packed;
    BENCH_TRY(kiln_tensor_packed(&packed, tensor->dtype, tensor->rank, tensor->lengths, layout) ==
              KILN_OK);
    for (int axis = 0; axis < tensor->rank; axis++) {
        BENCH_TRY(tensor->lengths[axis] < least_length ||
                  tensor->strides[axis] == packed.strides[axis]);
    }
    return true;
}

/* Where both layouts fit, the strides of the length-1 axes still tell which was meant. */
kiln_layout import_layout_of(const kiln_tensor *tensor) {
    for (int64_t least_length = 1; least_length <= 2; least_length++) {
        if (is_packed(tensor, KILN_CHANNELS_FIRST, least_length)) {
            return KILN_CHANNELS_FIRST;
        }
        if (is_packed(tensor, KILN_CHANNELS_LAST, least_length)) {
            return KILN_CHANNELS_LAST;
        }
    }
    return tensor->rank > 2 && tensor->strides[1] == 1 ? KILN_CHANNELS_LAST : KILN_CHANNELS_FIRST;
}

static const char *layout_name(int rank, kiln_layout layout) {
    static const char *const names[][2] = {
        {"channels-first", "channels-last"},
        {"nc", "nc"},
        {"ncw", "nwc"},
        {"nchw", "nhwc"},
        {"ncdhw", "ndhwc"},
    };
    return names[rank >= 2 && rank <= 5 ? rank - 1 : 0][layout];
}

void import_spell_start(import_line *line, const char *verb, const kiln_tensor *tensor,
                        kiln_layout layout) {
    import_append(line, "%s --dtype %s", verb, kiln_dtype_name(tensor->dtype));
    if ((tensor->rank >= 2 && tensor->rank <= 5) || layout == KILN_CHANNELS_LAST) {
        import_append(line, " --layout %s", layout_name(tensor->rank, layout));
    }
    append_list(line, " --shape ", tensor->lengths, tensor->rank);
}

void import_spell_strides(import_line *line, const char *operand, const kiln_tensor *tensor,
                          kiln_layout layout) {
    if (!is_packed(tensor, layout, 2)) {
        import_append(line, " --strides %s", operand);
        append_list(line, "=", tensor->strides, tensor->rank);
    }
}

/* Pooling lines give their stride even when it is 1. */
static void spell_window(import_line *line, const bench_window *window, bool has_stride) {
    const int axes = window->axes;
    append_list(line, " --window ", window->size, axes);
    if (has_stride || !are_all(window->stride, axes, 1)) {
        append_list(line, " --stride ", window->stride, axes);
    }
    if (!are_all(window->pad, axes, 0)) {
        append_list(line, " --pad ", window->pad, axes);
    }
    if (memcmp(window->pad, window->pad_end, (size_t)axes * sizeof *window->pad) != 0) {
        append_list(line, " --pad-end ", window->pad_end, axes);
    }
    if (!are_all(window->dilation, axes, 1)) {
        append_list(line, " --dilation ", window->dilation, axes);
    }
}

bool import_slide(const kiln_tensor *x, const bench_window *window, int64_t *lengths) {
    memcpy(lengths, x->lengths, sizeof x->lengths);
    for (int axis = 0; axis < window->axes; axis++) {
        const int64_t room = x->lengths[axis + 2] + window->pad[axis] + window->pad_end[axis] -
                             bench_window_reach(window, axis);
        if (window->size[axis] < 1 || window->stride[axis] < 1 || window->dilation[axis] < 1) {
            return bench_fail("a window, stride or dilation of 0");
        }
        BENCH_TRY(room >= 0 || bench_fail("a window that is larger than the padded input"));
        lengths[axis + 2] = room / window->stride[axis] + 1;
    }
    return true;
}

bool import_spell_conv(import_line *line, import_direction direction, const import_conv *conv) {
    static const struct {
        const char *verb, *y, *w;
    } names[] = {
        {"conv-fwd", "y", "w"}, {"conv-bwd-data", "dy", "w"}, {"conv-bwd-weight", "dy", "dw"}};
    const kiln_tensor *x = &conv->x;
    BENCH_TRY(conv->groups > 0 || bench_fail("a group count of 0"));
    int64_t y_lengths[KILN_MAX_RANK];
    int64_t w_lengths[KILN_MAX_RANK] = {conv->filters, x->lengths[1] / conv->groups};
    BENCH_TRY(import_slide(x, &conv->window, y_lengths));
    y_lengths[1] = conv->filters;
    memcpy(w_lengths + 2, conv->window.size, (size_t)conv->window.axes * sizeof *w_lengths);
    kiln_tensor y;
    kiln_tensor w;
    BENCH_TRY(bench_ok(kiln_tensor_packed(&y, x->dtype, x->rank, y_lengths, conv->y_layout)));
    BENCH_TRY(bench_ok(kiln_tensor_packed(&w, x->dtype, x->rank, w_lengths, conv->w_layout)));

    import_spell_start(line, names[direction].verb, x, conv->x_layout);
    import_append(line, " --filters %" PRId64, conv->filters);
    spell_window(line, &conv->window, false);
    if (conv->groups > 1) {
        import_append(line, " --groups %" PRId64, conv->groups);
    }
    import_append(line, "%s%s", conv->allows_tf32 ? " --math tf32" : "",
                  conv->has_f32_weights ? " --type dw=f32" : "");
    import_spell_strides(line, names[direction].y, &y, conv->x_layout);
    import_spell_strides(line, names[direction].w, &w, conv->x_layout);
    return true;
}

bool import_spell_pool(import_line *line, const import_pool *pool) {
    const kiln_layout layout = import_layout_of(&pool->x);
    const bench_window *window = &pool->window;
    int64_t lengths[KILN_MAX_RANK];
    BENCH_TRY(import_slide(&pool->x, window, lengths));
    import_spell_start(line, pool->is_backward ? "pool-bwd" : "pool-fwd", &pool->x, layout);
    import_append(line, " --mode %s", pool->is_average ? "avg" : "max");
    spell_window(line, window, true);
    const bool is_padded =
        !are_all(window->pad, window->axes, 0) || !are_all(window->pad_end, window->axes, 0);
    if (pool->excludes_pad && is_padded) {
        import_append(line, " --exclude-pad");
    }
    if (pool->indices != NULL && !pool->is_average) {
        import_append(line, " --indices %s", pool->indices);
    }
    import_spell_strides(line, pool->is_backward ? "dx" : "x", &pool->x, layout);
    return true;
}

static void spell_norm_settings(import_line *line, const import_norm *norm) {
    const kiln_dtype dtype = norm->x.dtype;
    if (norm->epsilon != 1e-5 && !norm->is_backward) {
        import_append(line, " --epsilon %.15g", norm->epsilon);
    }
    if (!norm->has_parameters) {
        import_append(line, " --no-scale --no-bias");
    } else if (dtype == KILN_F16 || dtype == KILN_BF16) {
        import_append(line, " --param-dtype %s", kiln_dtype_name(dtype));
    }
    import_append(line, "%s",
                  norm->saves_statistics || norm->is_backward ? "" : " --no-saved-stats");
}

bool import_spell_groupnorm(import_line *line, const import_norm *norm) {
    if (norm->groups < 1 || norm->x.lengths[1] % norm->groups != 0) {
        return bench_fail("groups that do not divide the channels");
    }
    import_spell_start(line, norm->is_backward ? "groupnorm-bwd" : "groupnorm-fwd", &norm->x,
                       norm->layout);
    import_append(line, " --groups %" PRId64, norm->groups);
    spell_norm_settings(line, norm);
    return true;
}

bool import_spell_layernorm(import_line *line, const import_norm *norm) {
    const kiln_tensor *x = &norm->x;
    BENCH_TRY(norm->first_axis < x->rank || bench_fail("a normalised axis past the last"));
    import_append(line, "layernorm-%s --dtype %s", norm->is_backward ? "bwd" : "fwd",
                  kiln_dtype_name(x->dtype));
    if (norm->layout == KILN_CHANNELS_LAST) {
        import_append(line, " --layout %s", layout_name(x->rank, norm->layout));
    }
    append_list(line, " --shape ", x->lengths, x->rank);
    for (int64_t axis = norm->first_axis; axis < x->rank && norm->first_axis < x->rank - 1;
         axis++) {
        import_append(line, "%s%" PRId64, axis == norm->first_axis ? " --reduce-dims " : ",", axis);
    }
    spell_norm_settings(line, norm);
    return true;
}

void import_spell_activation(import_line *line, const char *function) {
    if (function != NULL) {
        import_append(line, " --activation %s", function);
    }
}

void import_spell_statistics(import_line *line, bool saves, bool updates_running) {
    import_append(line, "%s%s", saves ? "" : " --no-saved-stats",
                  updates_running ? "" : " --no-running-stats");
}

void import_spell_narrow_parameters(import_line *line, kiln_dtype dtype, bool is_backward) {
    const char *name = kiln_dtype_name(dtype);
    if (is_backward) {
        import_append(line, " --type dy=f32 --type scale=%s", name);
    } else {
        import_append(line, " --type scale=%s --type bias=%s", name, name);
    }
}

void import_spell_elementwise(import_line *line, const char *function, const kiln_tensor *input,
                              const kiln_tensor *output) {
    const kiln_layout layout = import_layout_of(input);
    const kiln_layout out_layout = is_packed(output, layout, 2) ? layout : import_layout_of(output);
    import_spell_start(line, "elementwise", input, layout);
    import_append(line, " --fn %s", function);
    if (out_layout != layout) {
        import_append(line, " --out-layout %s", layout_name(input->rank, out_layout));
    }
    import_spell_strides(line, "a", input, layout);
    import_spell_strides(line, "out", output, out_layout);
}
