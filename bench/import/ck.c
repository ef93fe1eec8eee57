/* ckProfiler's forms. Their arguments go by position, and each has its own codes for the types. */
#include "bench/import/forms.h"

#include <inttypes.h>
#include <string.h>

/* The type for each code from 0: h is f16, b bf16, s f32, d f64, and - one that Kiln lacks. */
static bool decode_dtype(const char *codes, int64_t code, kiln_dtype *dtype) {
    static const char letters[] = "hbsd";
    const char *letter = code < (int64_t)strlen(codes) ? strchr(letters, codes[code]) : NULL;
    BENCH_TRY(letter != NULL || bench_fail("the data type %" PRId64, code));
    *dtype = (kiln_dtype)(KILN_F16 + (letter - letters));
    return true;
}

static bool is_number(const char *word) {
    const char *digits = word + (word[0] == '-');
    return *digits != '\0' && digits[strspn(digits, "0123456789")] == '\0';
}

typedef struct arguments {
    int count;
    const char *words[IMPORT_MOST_WORDS];
} arguments;

/* The run of numbers from word `first`. Returns the index of the word after it. */
static int take_numbers(const import_command *command, int first, arguments *numbers) {
    int index = first;
    for (; index < command->count; index++) {
        const char *word = command->words[index];
        if (is_number(word) || strcmp(word, "all") == 0) { /* all is a split */
            numbers->words[numbers->count++] = word;
        } else if (strcmp(word, "--instance") == 0) {
            index++;
        } else if (strcmp(word, "--list-instances") != 0) {
            break;
        }
    }
    return index;
}

static bool get_sizes(const arguments *numbers, int first, int count, int64_t *values) {
    BENCH_TRY(first + count <= numbers->count || bench_fail("too few arguments"));
    for (int index = 0; index < count; index++) {
        BENCH_TRY(import_parse_size("an argument", numbers->words[first + index], &values[index]));
    }
    return true;
}

static bool require_count(const arguments *numbers, int count) {
    return numbers->count == count ||
           bench_fail("%d arguments where it takes %d", numbers->count, count);
}

typedef struct batchnorm_arguments {
    const char *lengths, *axes;
    arguments numbers;
} batchnorm_arguments;

/* As getopt_long reads them: in any order, abbreviated, and with values attached or apart. */
static bool take_batchnorm_option(const import_command *command, int *index,
                                  batchnorm_arguments *taken) {
    static const char letters[] = "DRvo";
    static const char *const names[] = {"inOutLengths", "reduceDims", "verify", "dumpout"};
    const char *word = command->words[*index];
    const bool is_long = word[1] == '-';
    const size_t length = is_long ? strcspn(word, "=") : 2;
    for (int option = 0; letters[option] != '\0'; option++) {
        if (is_long ? length > 2 && strncmp(word + 2, names[option], length - 2) == 0
                    : word[1] == letters[option]) {
            const bool is_apart = word[length] == '\0';
            BENCH_TRY(!is_apart || ++*index < command->count ||
                      bench_fail("%.40s without a value", word));
            const char *value = is_apart ? command->words[*index] : word + length + is_long;
            taken->lengths = option == 0 ? value : taken->lengths;
            taken->axes = option == 1 ? value : taken->axes;
            return true;
        }
    }
    return bench_fail("the unknown flag %.40s", word);
}

static bool take_batchnorm_arguments(const import_command *command, batchnorm_arguments *taken) {
    for (int index = 1; index < command->count; index++) {
        index = take_numbers(command, index, &taken->numbers);
        if (index >= command->count || command->words[index][0] != '-') {
            break;
        }
        BENCH_TRY(take_batchnorm_option(command, &index, taken));
    }
    return (taken->lengths != NULL && taken->axes != NULL) || bench_fail("no -D or no -R");
}

/* The lengths are in memory order, and the axis that is not reduced is the channels. */
static bool spell_batchnorm_shape(const batchnorm_arguments *taken, const char *verb,
                                  kiln_dtype dtype, import_line *line) {
    kiln_tensor x = {.dtype = dtype};
    int64_t axes[KILN_MAX_RANK];
    int count = 0;
    unsigned kept = 0xf;
    BENCH_TRY(bench_parse_list("-D", taken->lengths, KILN_MAX_RANK, x.lengths, &x.rank));
    BENCH_TRY(bench_parse_list("-R", taken->axes, KILN_MAX_RANK, axes, &count));
    for (int index = 0; index < count; index++) {
        kept &= axes[index] >= 0 && axes[index] < 4 ? ~(1U << axes[index]) : ~0U;
    }
    if (x.rank != 4 || count != 3 || __builtin_popcount(kept) != 1) {
        return bench_fail("other than 4 lengths with 3 of them reduced, which it does not run");
    }
    const int channel_axis = __builtin_ctz(kept);
    if (channel_axis == 3) {
        const int64_t channels = x.lengths[3];
        memmove(x.lengths + 2, x.lengths + 1, 2 * sizeof *x.lengths);
        x.lengths[1] = channels;
    }
    import_spell_start(line, verb, &x,
                       channel_axis == 3 ? KILN_CHANNELS_LAST : KILN_CHANNELS_FIRST);
    if (channel_axis % 2 == 0) {
        import_append(line, " --reduce-dims %s", channel_axis == 0 ? "1,2,3" : "0,1,3");
    }
    return true;
}

enum { BACKWARD, TRAINING, INFERENCE };

/* The numbers are the type, the direction's own switches, the data and whether to time. */
static bool batchnorm(const import_form *form, const import_command *command, import_line *line) {
    enum { DTYPE, USES_SAVED = 1, UPDATES_RUNNING = 1, SAVES, MOST_NUMBERS = 5 };
    static const struct {
        const char *verb;
        int numbers;
    } directions[] = {{"batchnorm-bwd", 4}, {"batchnorm-fwd", 5}, {"batchnorm-infer", 3}};
    batchnorm_arguments taken = {0};
    int64_t values[MOST_NUMBERS] = {0};
    kiln_dtype dtype;
    BENCH_TRY(take_batchnorm_arguments(command, &taken));
    BENCH_TRY(get_sizes(&taken.numbers, 0, directions[form->variant].numbers, values));
    BENCH_TRY(decode_dtype("hs---bd", values[DTYPE], &dtype));
    BENCH_TRY(spell_batchnorm_shape(&taken, directions[form->variant].verb, dtype, line));
    if (form->variant == TRAINING) {
        import_spell_statistics(line, values[SAVES] != 0, values[UPDATES_RUNNING] != 0);
    } else if (form->variant == BACKWARD && values[USES_SAVED] == 0) {
        import_append(line, " --stats recompute");
    }
    if (dtype == KILN_F16 || dtype == KILN_BF16) {
        import_spell_narrow_parameters(line, dtype, form->variant == BACKWARD);
    }
    return true;
}

/* N K C, then window, input, stride, dilation and the two pads. K and C are of one group. */
static bool get_geometry(const arguments *numbers, int first, int axes, import_conv *conv) {
    bench_window *window = &conv->window;
    int64_t *const lists[] = {window->size,     conv->x.lengths + 2, window->stride,
                              window->dilation, window->pad,         window->pad_end};
    int64_t sizes[3];
    BENCH_TRY(get_sizes(numbers, first, 3, sizes));
    window->axes = axes;
    conv->x.rank = axes + 2;
    conv->x.lengths[0] = sizes[0];
    conv->filters = sizes[1] * conv->groups;
    conv->x.lengths[1] = sizes[2] * conv->groups;
    for (int list = 0; list < 6; list++) {
        BENCH_TRY(get_sizes(numbers, first + 3 + list * axes, axes, lists[list]));
    }
    return true;
}

/* The variant is the number of spatial axes. convnd has its split before N, conv2d at the end. */
static bool early_conv(const import_form *form, const import_command *command, import_line *line) {
    const bool is_nd = strncmp(form->name, "convnd", strlen("convnd")) == 0;
    arguments numbers = {0};
    import_conv conv = {.groups = 1};
    kiln_layout *const layouts[] = {&conv.x_layout, &conv.w_layout, &conv.y_layout};
    int64_t codes[4];
    take_numbers(command, 1, &numbers);
    BENCH_TRY(require_count(&numbers, 12 + 6 * form->variant) && get_sizes(&numbers, 0, 4, codes));
    BENCH_TRY(decode_dtype(is_nd ? "shb" : "sh", codes[0], &conv.x.dtype));
    for (int index = 0; index < 3; index++) {
        BENCH_TRY(codes[index + 1] < 2 || bench_fail("the layout %" PRId64, codes[index + 1]));
        *layouts[index] = (kiln_layout)codes[index + 1];
    }
    return get_geometry(&numbers, 8 + is_nd, form->variant, &conv) &&
           import_spell_conv(line, IMPORT_WEIGHTS, &conv);
}

/* The layouts as the weight gradient numbers them. The other directions lack the first. */
enum { GNCHW, GNHWC, NHWGC, NGCHW_GKYXC, NGCHW_GKCYX };

/* The variants are the directions, and the weight gradient's form from before it had groups. */
enum { UNGROUPED = IMPORT_WEIGHTS + 1 };

static bool decode_conv_layout(int variant, int64_t given, import_conv *conv) {
    const int64_t code = given + (variant < IMPORT_WEIGHTS);
    if (code > (variant == UNGROUPED ? GNHWC : NGCHW_GKCYX)) {
        return bench_fail("the layout %" PRId64, given);
    }
    const bool is_group_major = variant != UNGROUPED && conv->groups > 1 && code <= GNHWC;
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
    return decode_dtype(codes[direction], code, &conv->x.dtype);
}

/* There are 11 numbers and 6 for each axis. A twelfth is the split, at the end, or in the forward
 * direction the width of indices, after the layout. */
static bool conv(const import_form *form, const import_command *command, import_line *line) {
    enum { DTYPE, LAYOUT, AXES = 6, GROUPS, GEOMETRY };
    const import_direction direction =
        form->variant == UNGROUPED ? IMPORT_WEIGHTS : (import_direction)form->variant;
    arguments numbers = {0};
    int64_t values[GEOMETRY + 1];
    take_numbers(command, 1, &numbers);
    const bool has_twelfth = direction == IMPORT_WEIGHTS || numbers.count % 6 == 0;
    const int shift = direction == IMPORT_FORWARD && has_twelfth;
    BENCH_TRY(get_sizes(&numbers, 0, GEOMETRY + 1, values));
    const int64_t axes = values[AXES + shift];
    if (axes < 1 || axes > 3) {
        return bench_fail("%" PRId64 " spatial axes", axes);
    }
    import_conv problem = {.groups = values[GROUPS + shift]};
    return require_count(&numbers, 11 + has_twelfth + 6 * (int)axes) &&
           decode_conv_dtype(direction, values[DTYPE], &problem) &&
           get_geometry(&numbers, GEOMETRY + shift, (int)axes, &problem) &&
           decode_conv_layout(form->variant, values[LAYOUT], &problem) &&
           import_spell_conv(line, direction, &problem);
}

/* Groups of numbers after their flags, in any order. Early versions have no dilation. */
static bool take_pool_groups(const import_command *command, int index, bool needs_dilation,
                             import_pool *pool) {
    enum { GROUP_COUNT = 6 };
    static const char *const names[GROUP_COUNT] = {"--length", "--wsize", "--wstride",
                                                   "--pad1",   "--pad2",  "--wdilation"};
    bench_window *window = &pool->window;
    int64_t *const lists[GROUP_COUNT] = {pool->x.lengths, window->size,    window->stride,
                                         window->pad,     window->pad_end, window->dilation};
    bool is_given[GROUP_COUNT] = {[GROUP_COUNT - 1] = !needs_dilation};
    while (index < command->count && strncmp(command->words[index], "--", 2) == 0) {
        int group = 0;
        while (group < GROUP_COUNT && strcmp(command->words[index], names[group]) != 0) {
            group++;
        }
        BENCH_TRY(group < GROUP_COUNT ||
                  bench_fail("the unknown flag %.40s", command->words[index]));
        arguments numbers = {0};
        const int count = window->axes + (group == 0 ? 2 : 0);
        index = take_numbers(command, index + 1, &numbers);
        BENCH_TRY(numbers.count == count ||
                  bench_fail("%s with other than %d values", names[group], count));
        BENCH_TRY(get_sizes(&numbers, 0, count, lists[group]));
        is_given[group] = true;
    }
    for (int group = 0; group < GROUP_COUNT; group++) {
        BENCH_TRY(is_given[group] || bench_fail("no %s", names[group]));
    }
    return true;
}

/* The variant is the count of numbers before the groups. The name has the rest. */
static bool pooling(const import_form *form, const import_command *command, import_line *line) {
    enum { DTYPE, RETURNS_INDEX = 5, REDUCTION };
    const bool is_2d = strstr(form->name, "2d") != NULL;
    import_pool pool = {
        .x = {.dtype = KILN_F16, .lengths = {2, 32, 30, 30, 30}},
        .window = {.axes = is_2d ? 2 : 3,
                   .size = {2, 2, 2},
                   .stride = {2, 2, 2},
                   .dilation = {1, 1, 1},
                   .pad = {1, 1, 1},
                   .pad_end = {1, 1, 1}},
        .is_backward = strstr(form->name, "bwd") != NULL,
    };
    int64_t values[REDUCTION + 1] = {0};
    BENCH_TRY(command->count > 1 || !is_2d || bench_fail("no arguments"));
    if (command->count > 1) {
        arguments numbers = {0};
        const int count = form->variant;
        const int groups = take_numbers(command, 1, &numbers);
        const char *codes = is_2d && !pool.is_backward ? "sbh" : "hs---b";
        BENCH_TRY(require_count(&numbers, count) && get_sizes(&numbers, 0, count, values));
        BENCH_TRY(decode_dtype(codes, values[DTYPE], &pool.x.dtype));
        BENCH_TRY(values[REDUCTION] < 2 || bench_fail("the reduction %" PRId64, values[REDUCTION]));
        BENCH_TRY(
            take_pool_groups(command, groups, strcmp(form->name, "max_pool3d_fwd") != 0, &pool));
    }
    pool.is_average = values[REDUCTION] == 1 || strstr(form->name, "avg") != NULL;
    pool.indices = values[RETURNS_INDEX] != 0 || pool.is_backward ? "plane" : NULL;
    const kiln_tensor given = pool.x;
    return bench_ok(kiln_tensor_packed(&pool.x, given.dtype, pool.window.axes + 2, given.lengths,
                                       KILN_CHANNELS_LAST)) &&
           import_spell_pool(line, &pool);
}

/* The list is an order of the axes, slowest first, if it has a 0. For a month it was strides. */
static bool get_permuted_strides(const arguments *numbers, int first, kiln_tensor *tensor) {
    int64_t order[KILN_MAX_RANK];
    unsigned seen = 0;
    BENCH_TRY(get_sizes(numbers, first, tensor->rank, order));
    for (int index = 0; index < tensor->rank; index++) {
        seen |= order[index] < tensor->rank ? 1U << order[index] : 0;
        tensor->strides[index] = order[index];
    }
    if ((seen & 1) == 0) {
        return true;
    }
    BENCH_TRY(seen + 1 == 1U << tensor->rank || bench_fail("an order that misses an axis"));
    int64_t stride = 1;
    for (int index = tensor->rank - 1; index >= 0; index--) {
        tensor->strides[order[index]] = stride;
        BENCH_TRY(!__builtin_mul_overflow(stride, tensor->lengths[order[index]], &stride) ||
                  bench_fail("a size that overflows 64 bits"));
    }
    return true;
}

static bool permute_scale(const import_form *form, const import_command *command,
                          import_line *line) {
    enum { LENGTHS = 5 };
    arguments numbers = {0};
    int64_t code = 0;
    (void)form;
    take_numbers(command, 1, &numbers);
    kiln_tensor input = {.rank = (numbers.count - LENGTHS) / 3};
    if (input.rank < 1 || input.rank > 6 || numbers.count != LENGTHS + 3 * input.rank) {
        return bench_fail("%d arguments where it takes 5, and 3 for each of 1 to 6 axes",
                          numbers.count);
    }
    BENCH_TRY(get_sizes(&numbers, 0, 1, &code) && decode_dtype("sh", code, &input.dtype));
    BENCH_TRY(get_sizes(&numbers, LENGTHS, input.rank, input.lengths));
    kiln_tensor output = input;
    BENCH_TRY(get_permuted_strides(&numbers, LENGTHS + input.rank, &input));
    BENCH_TRY(get_permuted_strides(&numbers, LENGTHS + 2 * input.rank, &output));
    import_spell_elementwise(line, "scale", &input, &output);
    import_append(line, " --set alpha=2");
    return true;
}

/* Five numbers, the type first, and then the lengths after --length. */
static bool get_norm(const import_form *form, const import_command *command, import_norm *norm) {
    enum { NUMBERS = 5, MOST_LENGTHS = 5 };
    arguments numbers = {0};
    arguments lengths = {0};
    int64_t code = 0;
    const int flag = take_numbers(command, 1, &numbers);
    BENCH_TRY(require_count(&numbers, NUMBERS) && get_sizes(&numbers, 0, 1, &code));
    BENCH_TRY((flag < command->count && strcmp(command->words[flag], "--length") == 0) ||
              bench_fail("no --length"));
    take_numbers(command, flag + 1, &lengths);
    BENCH_TRY(lengths.count <= MOST_LENGTHS || bench_fail("%d lengths", lengths.count));
    *norm = (import_norm){
        .x.rank = lengths.count, .is_backward = form->variant == BACKWARD, .has_parameters = true};
    return decode_dtype("hs", code, &norm->x.dtype) &&
           get_sizes(&lengths, 0, lengths.count, norm->x.lengths);
}

static bool groupnorm(const import_form *form, const import_command *command, import_line *line) {
    enum { N, H, W, GROUPS, GROUP_CHANNELS, COUNT };
    import_norm norm;
    BENCH_TRY(get_norm(form, command, &norm));
    const kiln_tensor given = norm.x;
    const int64_t *lengths = given.lengths;
    BENCH_TRY(given.rank == COUNT || bench_fail("other lengths than N H W G C"));
    norm.x = (kiln_tensor){
        .dtype = given.dtype,
        .rank = 4,
        .lengths = {lengths[N], lengths[GROUPS] * lengths[GROUP_CHANNELS], lengths[H], lengths[W]},
    };
    norm.layout = KILN_CHANNELS_LAST;
    norm.groups = lengths[GROUPS];
    norm.epsilon = 1e-6;
    return import_spell_groupnorm(line, &norm);
}

static bool layernorm(const import_form *form, const import_command *command, import_line *line) {
    import_norm norm;
    BENCH_TRY(get_norm(form, command, &norm));
    BENCH_TRY(norm.x.rank == 2 || norm.x.rank == 4 || bench_fail("other than 2 or 4 lengths"));
    norm.first_axis = 1;
    norm.epsilon = 1e-4;
    return import_spell_layernorm(line, &norm);
}

const import_form import_ck_forms[] = {
    {"bnorm_bwd", batchnorm, BACKWARD},
    {"bnorm_fwd", batchnorm, TRAINING},
    {"bnorm_infer", batchnorm, INFERENCE},
    {"conv2d_bwd_weight", early_conv, 2},
    {"convnd1d_bwd_weight", early_conv, 1},
    {"convnd2d_bwd_weight", early_conv, 2},
    {"convnd3d_bwd_weight", early_conv, 3},
    {"conv_bwd_weight", conv, UNGROUPED},
    {"grouped_conv_fwd", conv, IMPORT_FORWARD},
    {"grouped_conv_bwd_data", conv, IMPORT_DATA},
    {"grouped_conv_bwd_weight", conv, IMPORT_WEIGHTS},
    {"grouped_conv_bwd_weight_tile", conv, IMPORT_WEIGHTS},
    {"max_pool2d_fwd", pooling, 6},
    {"max_pool3d_fwd", pooling, 6},
    {"pool3d_fwd", pooling, 7},
    {"max_pool2d_bwd", pooling, 5},
    {"max_pool3d_bwd", pooling, 5},
    {"avg_pool2d_bwd", pooling, 5},
    {"avg_pool3d_bwd", pooling, 5},
    {"groupnorm", groupnorm, TRAINING},
    {"groupnorm_bwd_data", groupnorm, BACKWARD},
    {"groupnorm_bwd_gamma_beta", groupnorm, BACKWARD},
    {"layernorm", layernorm, TRAINING},
    {"layernorm_fwd", layernorm, TRAINING},
    {"layernorm_bwd_data", layernorm, BACKWARD},
    {"layernorm_bwd_gamma_beta", layernorm, BACKWARD},
    {"permute_scale", permute_scale, 0},
    {0},
};
