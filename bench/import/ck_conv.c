/* ckProfiler's convolutions. */
#include "bench/import/ck.h"

#include <inttypes.h>
#include <string.h>

/* N K C, then window, input, stride, dilation and the two pads. K and C are of one group. */
static bool get_geometry(const import_numbers *numbers, int first, int axes, import_conv *conv) {
    bench_window *window = &conv->window;
    int64_t *const lists[] = {window->size,     conv->x.lengths + 2, window->stride,
                              window->dilation, window->pad,         window->pad_end};
    int64_t sizes[3];
    BENCH_TRY(import_ck_sizes(numbers, first, 3, sizes));
    window->axes = axes;
    conv->x.rank = axes + 2;
    conv->x.lengths[0] = sizes[0];
    conv->filters = sizes[1] * conv->groups;
    conv->x.lengths[1] = sizes[2] * conv->groups;
    for (int list = 0; list < 6; list++) {
        BENCH_TRY(import_ck_sizes(numbers, first + 3 + list * axes, axes, lists[list]));
    }
    return true;
}

/* The variant is the number of spatial axes. convnd has its split before N, conv2d at the end. */
bool import_ck_early_conv(const import_form *form, const import_command *command,
                          import_line *line) {
    const bool is_nd = strncmp(form->name, "convnd", strlen("convnd")) == 0;
    import_numbers numbers = {0};
    import_conv conv = {.groups = 1};
    kiln_layout *const layouts[] = {&conv.x_layout, &conv.w_layout, &conv.y_layout};
    int64_t codes[4];
    import_ck_take_numbers(command, 1, &numbers);
    BENCH_TRY(import_ck_require_count(&numbers, 12 + 6 * form->variant) &&
              import_ck_sizes(&numbers, 0, 4, codes));
    BENCH_TRY(import_ck_dtype(is_nd ? "shb" : "sh", codes[0], &conv.x.dtype));
    for (int index = 0; index < 3; index++) {
        BENCH_TRY(codes[index + 1] < 2 || bench_fail("the layout %" PRId64, codes[index + 1]));
        *layouts[index] = (kiln_layout)codes[index + 1];
    }
    return get_geometry(&numbers, 8 + is_nd, form->variant, &conv) &&
           import_spell_conv(line, IMPORT_WEIGHTS, &conv);
}

/* The layouts as the weight gradient numbers them. The other directions lack the first. */
enum { GNCHW, GNHWC, NHWGC, NGCHW_GKYXC, NGCHW_GKCYX };

static bool decode_conv_layout(int variant, int64_t given, import_conv *conv) {
    const int64_t code = given + (variant < IMPORT_WEIGHTS);
    if (code > (variant == IMPORT_CK_UNGROUPED ? GNHWC : NGCHW_GKCYX)) {
        return bench_fail("the layout %" PRId64, given);
    }
    const bool is_group_major = variant != IMPORT_CK_UNGROUPED && conv->groups > 1 && code <= GNHWC;
    if (is_group_major && (code == GNHWC || conv->x.lengths[0] > 1)) {
        return bench_fail("a layout with the groups outermost");
    }
    conv->x_layout = code == GNHWC || code == NHWGC ? KILN_CHANNELS_LAST : KILN_CHANNELS_FIRST;
    conv->y_layout = conv->x_layout;
    conv->w_layout = code == NGCHW_GKYXC ? KILN_CHANNELS_LAST : conv->x_layout;
    return true;
}

/* Each direction's last code is TF32. */
static bool decode_conv_dtype(import_direction direction, int64_t code, import_conv *conv) {
    static const char *const codes[] = {"shb-----s", "shbs", "shb--bs"};
    conv->allows_tf32 = code + 1 == (int64_t)strlen(codes[direction]);
    conv->has_f32_weights = direction == IMPORT_WEIGHTS && code == 2;
    return import_ck_dtype(codes[direction], code, &conv->x.dtype);
}

/* There are 11 numbers and 6 for each axis. A twelfth is the split, at the end, or in the forward
 * direction the width of indices, after the layout. */
bool import_ck_conv(const import_form *form, const import_command *command, import_line *line) {
    enum { DTYPE, LAYOUT, AXES = 6, GROUPS, GEOMETRY };
    const import_direction direction =
        form->variant == IMPORT_CK_UNGROUPED ? IMPORT_WEIGHTS : (import_direction)form->variant;
    import_numbers numbers = {0};
    int64_t values[GEOMETRY + 1];
    import_ck_take_numbers(command, 1, &numbers);
    const bool has_twelfth = direction == IMPORT_WEIGHTS || numbers.count % 6 == 0;
    const int shift = direction == IMPORT_FORWARD && has_twelfth;
    BENCH_TRY(import_ck_sizes(&numbers, 0, GEOMETRY + 1, values));
    const int64_t axes = values[AXES + shift];
    if (axes < 1 || axes > 3) {
        return bench_fail("%" PRId64 " spatial axes", axes);
    }
    import_conv problem = {.groups = values[GROUPS + shift]};
    return import_ck_require_count(&numbers, 11 + has_twelfth + 6 * (int)axes) &&
           decode_conv_dtype(direction, values[DTYPE], &problem) &&
           get_geometry(&numbers, GEOMETRY + shift, (int)axes, &problem) &&
           decode_conv_layout(form->variant, values[LAYOUT], &problem) &&
           import_spell_conv(line, direction, &problem);
}
