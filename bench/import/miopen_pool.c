/* MIOpenDriver's pooling. */
#include "bench/import/miopen.h"

#include <string.h>

/* -W, -D and -H were lengths until ROCm 5.0, and are whole tensors since. */
static const import_option pool_options[] = {
    {'W', "in_w", "32"},
    {'W', "input", "32"},
    {'D', "in_d", "32"},
    {'D', "dinput", "32"},
    {'H', "in_h", "32"},
    {'H', "doutput", "32"},
    {'O', "output", ""},
    {'n', "batchsize", "100"},
    {'c', "in_channels", "3"},
    {'d', "spatial_dim", "2"},
    {'Z', "win_d", "3"},
    {'y', "win_h", "3"},
    {'x', "win_w", "3"},
    {'s', "pool_stride_d", "1"},
    {'v', "pool_stride_h", "1"},
    {'u', "pool_stride_w", "1"},
    {'v', "pool_stride_0", "1"},
    {'u', "pool_stride_1", "1"},
    {'o', "pad_d", "0"},
    {'p', "pad_h", "0"},
    {'q', "pad_w", "0"},
    {'m', "mode", "max"},
    {'F', "forw", "0"},
    {'M', "index_position", "0"},
    {'I', "index_type", "miopenIndexUint32"}, /* never logged, so Kiln's own unless it is given */
    {'z', "pad_mode", "default"},
    {'r', "pad_val", "0"},
    {'P', "print", NULL},
    {'j', "in_data", NULL},
    {'k', "out_data", NULL},
    {'l', "dump_root", NULL},
    {'U', "mt", NULL},
    {0},
};

/* LENGTHS[,STRIDES or LAYOUT], the numbers with x between them. */
static bool parse_tensor(const char *text, kiln_dtype dtype, kiln_tensor *tensor) {
    char lists[IMPORT_WORD_BYTES];
    snprintf(lists, sizeof lists, "%s", text);
    char *rest = lists + strcspn(lists, ",");
    if (*rest == ',') {
        *rest++ = '\0';
    }
    for (size_t index = 0; text[index] != '\0'; index++) {
        lists[index] = (char)(lists[index] == 'x' ? ',' : lists[index]);
    }
    int64_t lengths[5];
    int rank = 0;
    bool is_valid = bench_parse_list("", lists, 5, lengths, &rank) && rank >= 4;
    for (int axis = 0; is_valid && axis < rank; axis++) {
        is_valid = lengths[axis] >= 0 && lengths[axis] <= INT32_MAX;
    }
    BENCH_TRY(is_valid || bench_fail("the tensor '%.80s', which is not NxC[xD]xHxW", text));
    const bool has_strides = strchr(rest, ',') != NULL;
    kiln_layout layout;
    int count = 0;
    BENCH_TRY(import_parse_layout(has_strides ? "" : rest, rank, &layout));
    BENCH_TRY(bench_ok(kiln_tensor_packed(tensor, dtype, rank, lengths, layout)));
    return !has_strides ||
           (bench_parse_list("", rest, rank, tensor->strides, &count) && count == rank) ||
           bench_fail("the tensor '%.80s', which lacks a stride for each length", text);
}

/* Whether a flag gives a whole tensor, and not one length. */
static bool gives_tensor(const import_options *options, char letter) {
    return strchr(options->values[(int)letter], 'x') != NULL;
}

static bool get_pool_input(const import_options *options, kiln_dtype dtype, kiln_tensor *x) {
    int64_t lengths[KILN_MAX_RANK];
    int is_3d = 0;
    if (gives_tensor(options, 'W')) {
        return parse_tensor(options->values['W'], dtype, x);
    }
    return import_get_choice(options, 'd', "2|3", &is_3d) &&
           import_get_sizes(options, is_3d ? "ncDHW" : "ncHW", lengths) &&
           bench_ok(kiln_tensor_packed(x, dtype, 4 + is_3d, lengths, KILN_CHANNELS_FIRST));
}

/* A pad mode sets the output's length and leaves the padding before the input, so in Kiln's terms
 * it changes the padding after it. */
static bool apply_pad_mode(const import_options *options, import_pool *pool) {
    enum { AS_GIVEN, VALID, SAME };
    bench_window *window = &pool->window;
    int mode = AS_GIVEN;
    BENCH_TRY(import_get_choice(options, 'z', "default|valid|same", &mode));
    for (int axis = 0; axis < window->axes && mode != AS_GIVEN; axis++) {
        const int64_t length = pool->x.lengths[axis + 2];
        const int64_t stride = window->stride[axis];
        const int64_t starts = mode == SAME ? length : length - window->size[axis] + 1;
        BENCH_TRY((stride > 0 && starts > 0) || bench_fail("a pad mode that leaves no output"));
        const int64_t last_start = (starts - 1) / stride * stride - window->pad[axis];
        const int64_t needed = last_start + window->size[axis] - length;
        if (needed + stride <= 0) {
            return bench_fail("a pad mode that leaves out windows which fit");
        }
        if (window->pad_end[axis] < needed || window->pad_end[axis] >= needed + stride) {
            window->pad_end[axis] = needed > 0 ? needed : 0;
        }
    }
    return true;
}

static bool get_pool(const import_command *command, const import_options *options, kiln_dtype dtype,
                     import_pool *pool) {
    enum { MAX, AVERAGE_OF_INPUT, AVERAGE_WITH_PAD };
    int mode = MAX;
    int is_in_plane = 0;
    BENCH_TRY(get_pool_input(options, dtype, &pool->x));
    BENCH_TRY(import_get_choice(options, 'm', "max|avg|avg_in", &mode));
    BENCH_TRY(import_get_choice(options, 'M', "0|1", &is_in_plane));
    is_in_plane |= pool->x.rank == 5 && !import_is_given(options, 'M');
    pool->is_average = mode != MAX;
    pool->excludes_pad = mode == AVERAGE_OF_INPUT;
    pool->indices = is_in_plane ? "plane" : "window";
    /* The logger has always put the height first. Before MIOpen 2.3 its letter was -u. */
    const bool is_old = command->is_logged ? strstr(options->order, "uv") != NULL
                                           : strcmp(options->order, "ncHWyxpquvmt") == 0;
    const import_window_letters letters = {"Zyx", is_old ? "suv" : "svu", "opq", NULL};
    return import_miopen_window(options, letters, pool->x.rank, &pool->window) &&
           apply_pad_mode(options, pool);
}

static bool spell_index_type(const import_options *options, const import_pool *pool,
                             import_line *line) {
    static const char *const index_types[] = {" --type indices=u8", NULL, "",
                                              " --type indices=i64"};
    int type = 0;
    BENCH_TRY(import_get_choice(
        options, 'I', "miopenIndexUint8|miopenIndexUint16|miopenIndexUint32|miopenIndexUint64",
        &type));
    if (!pool->is_average) {
        BENCH_TRY(index_types[type] != NULL || bench_fail("16-bit indices"));
        import_append(line, "%s", index_types[type]);
    }
    return true;
}

/* A tensor that can only differ from what the others imply in its strides. */
static bool get_implied_tensor(const import_options *options, char letter, const kiln_tensor *x,
                               const int64_t *lengths, kiln_tensor *tensor) {
    BENCH_TRY(parse_tensor(options->values[(int)letter], x->dtype, tensor));
    return (tensor->rank == x->rank &&
            memcmp(tensor->lengths, lengths, (size_t)x->rank * sizeof *lengths) == 0) ||
           bench_fail("-%c with lengths that do not follow from the input and the window", letter);
}

/* A gradient lies as its tensor does, unless it is given. */
static bool spell_pool(const import_options *options, import_pool pool, import_line *line) {
    if (pool.is_backward && gives_tensor(options, 'D')) {
        const kiln_tensor x = pool.x;
        BENCH_TRY(get_implied_tensor(options, 'D', &x, x.lengths, &pool.x));
    }
    BENCH_TRY(import_spell_pool(line, &pool) && spell_index_type(options, &pool, line));
    const char output = pool.is_backward && gives_tensor(options, 'H') ? 'H' : 'O';
    if (import_is_given(options, output)) {
        kiln_tensor y;
        int64_t lengths[KILN_MAX_RANK];
        BENCH_TRY(import_slide(&pool.x, &pool.window, lengths));
        BENCH_TRY(get_implied_tensor(options, output, &pool.x, lengths, &y));
        import_spell_strides(line, pool.is_backward ? "dy" : "y", &y, import_layout_of(&pool.x));
    }
    return true;
}

bool import_miopen_pool(const import_form *form, const import_command *command, import_line *line) {
    enum { BOTH, FORWARD, BACKWARD };
    import_options options;
    import_pool pool = {0};
    int direction = BOTH;
    BENCH_TRY(import_miopen_read(command, pool_options, "Ft", &options));
    BENCH_TRY(import_get_choice(&options, 'F', "0|1|2", &direction));
    /* A logged line is one call. Since ROCm 5.3 a backward call is logged as both, and before
     * MIOpen 2.3 only the prefix has the direction. */
    if (command->is_logged && direction == BOTH) {
        const bool is_backward =
            import_is_given(&options, 'F') || import_is_logged_by(command, "Backward");
        direction = is_backward ? BACKWARD : FORWARD;
    }
    BENCH_TRY(get_pool(command, &options, (kiln_dtype)form->variant, &pool));
    BENCH_TRY(direction == BACKWARD || spell_pool(&options, pool, line++));
    pool.is_backward = true;
    return direction == FORWARD || spell_pool(&options, pool, line);
}
