/* MIOpenDriver's convolution. */
#include "bench/import/miopen.h"

#include <string.h>

static const import_option conv_options[] = {
    {'F', "forw", "0"},
    {'n', "batchsize", "100"},
    {'c', "in_channels", "3"},
    {'k', "out_channels", "32"},
    {'g', "group_count", "1"},
    {'_', "spatial_dim", "2"},
    {'!', "in_d", "32"},
    {'H', "in_h", "32"},
    {'W', "in_w", "32"},
    {'@', "fil_d", "3"},
    {'y', "fil_h", "3"},
    {'x', "fil_w", "3"},
    {'#', "conv_stride_d", "1"},
    {'u', "conv_stride_h", "1"},
    {'v', "conv_stride_w", "1"},
    {'u', "conv_stride_0", "1"},
    {'v', "conv_stride_1", "1"},
    {'$', "pad_d", "0"},
    {'p', "pad_h", "0"},
    {'q', "pad_w", "0"},
    {'^', "dilation_d", "1"},
    {'l', "dilation_h", "1"},
    {'j', "dilation_w", "1"},
    {'m', "mode", "conv"},
    {'z', "pad_mode", "default"},
    {'r', "pad_val", "0"},
    {'I', "in_layout", ""},
    {'f', "fil_layout", ""},
    {'O', "out_layout", ""},
    {'Z', "tensor_vect", "0"},
    {'L', "vector_length", "1"},
    {'U', "in_cast_type", "-1"},
    {'R', "wei_cast_type", "-1"},
    {'T', "out_cast_type", "-1"},
    {'%', "trans_output_pad_d", "0"},
    {'Y', "trans_output_pad_h", "0"},
    {'X', "trans_output_pad_w", "0"},
    {'b', "bias", NULL},
    {'s', "search", NULL},
    {'S', "solution", NULL},
    {'d', "in_data", NULL},
    {'e', "weights", NULL},
    {'a', "in_bias", NULL},
    {'D', "dout_data", NULL},
    {'C', "verification_cache", NULL},
    {'o', "dump_output", NULL},
    {'P', "printconv", NULL},
    {'G', "gpualloc", NULL},
    {'N', "init_output_nan", NULL},
    {'M', "math_type", "-1"},
    {0},
};

/* The bits of -F, in the order of import_direction. */
enum { ALL = 0, FORWARD = 1, DATA = 2, WEIGHTS = 4 };

static bool get_directions(const import_command *command, const import_options *options,
                           int *mask) {
    BENCH_TRY(import_get_choice(options, 'F', "0|1|2|3|4|5|6|7", mask));
    /* Before MIOpen 2.0 only the prefix has the direction. */
    if (!import_is_given(options, 'F') && import_is_logged_by(command, "miopen")) {
        *mask = import_is_logged_by(command, "BackwardWeights") ? WEIGHTS
                : import_is_logged_by(command, "Backward")      ? DATA
                                                                : FORWARD;
    }
    *mask = *mask == ALL ? FORWARD | DATA | WEIGHTS : *mask;
    return true;
}

static bool require_plain_elements(const import_options *options) {
    for (const char *letter = "URT"; *letter != '\0'; letter++) {
        BENCH_TRY(import_require_value(options, *letter, -1, "a cast type"));
    }
    return import_require_value(options, 'Z', 0, "vectorised channels") &&
           import_require_value(options, 'L', 1, "vectorised channels");
}

bool import_miopen_layer(const import_options *options, kiln_dtype dtype, import_conv *conv) {
    int is_3d = 0;
    double groups = 1;
    BENCH_TRY(import_get_choice(options, '_', "2|3", &is_3d));
    *conv = (import_conv){.x = {.dtype = dtype, .rank = 4 + is_3d}, .groups = 1};
    BENCH_TRY(import_get_sizes(options, is_3d ? "nc!HW" : "ncHW", conv->x.lengths));
    BENCH_TRY(import_get_sizes(options, "k", &conv->filters));
    BENCH_TRY(import_get_real(options, 'g', &groups));
    BENCH_TRY(groups < 1 || import_get_sizes(options, "g", &conv->groups));
    BENCH_TRY(import_parse_layout(options->values['I'], conv->x.rank, &conv->x_layout));
    BENCH_TRY(import_parse_layout(options->values['f'], conv->x.rank, &conv->w_layout));
    BENCH_TRY(import_parse_layout(options->values['O'], conv->x.rank, &conv->y_layout));
    const import_window_letters letters = {"@yx", "#uv", "$pq", "^lj"};
    return import_miopen_window(options, letters, conv->x.rank, &conv->window);
}

bool import_miopen_pad_mode(const import_options *options, import_conv *conv) {
    enum { VALID, SAME, AS_GIVEN };
    bench_window *window = &conv->window;
    int mode = AS_GIVEN;
    bool is_dilated = false;
    bool is_wide = false;
    BENCH_TRY(import_get_choice(options, 'z', "valid|same|default|conv", &mode));
    for (int axis = 0; axis < window->axes; axis++) {
        is_dilated |= window->dilation[axis] != 1;
        is_wide |= window->size[axis] != 1;
    }
    for (int axis = 0; axis < window->axes && mode < AS_GIVEN && !(is_dilated && is_wide); axis++) {
        const int64_t stride = window->stride[axis] > 0 ? window->stride[axis] : 1;
        const int64_t last_step = (conv->x.lengths[axis + 2] + stride - 1) % stride + 1;
        const int64_t total = window->size[axis] - last_step;
        window->pad[axis] = mode == SAME && total > 0 ? total / 2 : 0;
        window->pad_end[axis] = window->pad[axis];
    }
    return true;
}

/* The flags describe the transposed layer's input. Makes the ordinary layer whose output that is.
 */
static bool transpose(const import_command *command, const import_options *options,
                      import_conv *conv) {
    const import_conv given = *conv;
    const bench_window *window = &conv->window;
    int64_t extra[3];
    BENCH_TRY(import_get_sizes(options, window->axes == 3 ? "%YX" : "YX", extra));
    /* The logger prints the weights' second length, which is that of one group. */
    conv->x.lengths[1] = given.filters * (command->is_logged ? given.groups : 1);
    conv->filters = given.x.lengths[1];
    conv->x_layout = given.y_layout;
    conv->y_layout = given.x_layout;
    for (int axis = 0; axis < window->axes; axis++) {
        const int64_t stride = window->stride[axis];
        BENCH_TRY(extra[axis] < stride || bench_fail("an output pad that is not below the stride"));
        const int64_t length = stride * (given.x.lengths[axis + 2] - 1) +
                               bench_window_reach(window, axis) - 2 * window->pad[axis] +
                               extra[axis];
        BENCH_TRY((length > 0 && length <= INT32_MAX) ||
                  bench_fail("a transposed layer whose output is empty or too long"));
        conv->x.lengths[axis + 2] = length;
    }
    return true;
}

static bool is_strided(const bench_window *window) {
    return window->stride[0] > 1 || window->stride[1] > 1 || window->stride[2] > 1;
}

bool import_miopen_conv(const import_form *form, const import_command *command, import_line *line) {
    enum { PLAIN, GROUPED, DEPTHWISE, TRANSPOSED };
    import_options options;
    import_conv conv;
    int mode = PLAIN;
    int mask = ALL;
    double math = -1;
    BENCH_TRY(import_miopen_read(command, conv_options, "Ft", &options));
    BENCH_TRY(get_directions(command, &options, &mask) && require_plain_elements(&options));
    BENCH_TRY(import_get_choice(&options, 'm', "conv|group|dw|trans", &mode));
    BENCH_TRY(import_get_real(&options, 'M', &math));
    BENCH_TRY(import_miopen_layer(&options, (kiln_dtype)form->variant, &conv));
    conv.allows_tf32 = math == 0 && conv.x.dtype == KILN_F32;
    if (mode == DEPTHWISE && !import_is_given(&options, 'g')) {
        conv.groups = conv.x.lengths[1];
    }
    BENCH_TRY(mode == TRANSPOSED ? transpose(command, &options, &conv)
                                 : import_miopen_pad_mode(&options, &conv));
    if (mode == TRANSPOSED) {
        mask = (mask & WEIGHTS) | (mask & FORWARD ? DATA : 0) | (mask & DATA ? FORWARD : 0);
        if (command->is_logged && is_strided(&conv.window)) {
            line->caveat = "the log has no output padding, so --shape may be short by that";
        }
    }
    for (import_direction direction = IMPORT_FORWARD; direction <= IMPORT_WEIGHTS; direction++) {
        BENCH_TRY((mask >> direction & 1) == 0 || import_spell_conv(line++, direction, &conv));
    }
    return true;
}
