/* MIOpenDriver's forms, with its batchnorm and its tensor operations. */
#include "bench/import/miopen.h"

#include <string.h>

bool import_miopen_read(const import_command *command, const import_option *known,
                        const char *last_letters, import_options *options) {
    BENCH_TRY(import_read_options(command, known, options));
    return !command->is_logged || strpbrk(options->order, last_letters) != NULL ||
           bench_fail("a logged line that is cut short");
}

bool import_is_logged_by(const import_command *command, const char *part) {
    return strstr(command->function, part) != NULL;
}

bool import_miopen_window(const import_options *options, import_window_letters letters, int rank,
                          bench_window *window) {
    const int first = 5 - rank;
    *window = (bench_window){.axes = rank - 2, .dilation = {1, 1, 1}};
    BENCH_TRY(import_get_sizes(options, letters.size + first, window->size));
    BENCH_TRY(import_get_sizes(options, letters.stride + first, window->stride));
    BENCH_TRY(import_get_sizes(options, letters.pad + first, window->pad));
    BENCH_TRY(import_get_sizes(options, letters.pad + first, window->pad_end));
    BENCH_TRY(letters.dilation == NULL ||
              import_get_sizes(options, letters.dilation + first, window->dilation));
    return import_require_value(options, 'r', 0, "padding with another value than 0");
}

static const import_option batchnorm_options[] = {
    {'n', "batchsize", "32"},
    {'c', "in_channels", "3"},
    {'D', "in_d", "0"},
    {'H', "in_h", "32"},
    {'W', "in_w", "32"},
    {'m', "mode", "0"},
    {'M', "mode", "0"}, /* as ROCm 6.0 to 6.2 log it */
    {'F', "forw", "0"},
    {'b', "back", "0"},
    {'s', "save", "0"},
    {'r', "run", "0"},
    {'L', "layout", ""},
    {'A', "alpha", "1"},
    {'B', "beta", "0"},
    {'f', "activ_mode", "0"},
    {'x', "activ_alpha", "1"},
    {'y', "activ_beta", "1"},
    {'z', "activ_gamma", NULL},
    {'I', "inverse_variance", "0"},
    {'Q', "ping_pong_buffers", NULL},
    {'P', "printconv", NULL},
    {0},
};

/* A pasted line may have lost the logger's prefix, but keeps its odd mix of long and short. */
static bool is_spelled_by_logger(const import_command *command) {
    for (int index = 1; index + 2 < command->count; index += 2) {
        if (strcmp(command->words[index], "--forw") == 0 &&
            strcmp(command->words[index + 2], "-b") == 0) {
            return true;
        }
    }
    return command->is_logged;
}

static bool spell_batchnorm_shape(const import_options *options, const char *verb, kiln_dtype dtype,
                                  import_line *line) {
    int64_t depth = 0;
    int is_spatial = 0;
    kiln_layout layout;
    BENCH_TRY(import_get_sizes(options, "D", &depth));
    kiln_tensor x = {.dtype = dtype, .rank = depth > 0 ? 5 : 4};
    BENCH_TRY(import_get_sizes(options, depth > 0 ? "ncDHW" : "ncHW", x.lengths));
    BENCH_TRY(import_parse_layout(options->values['L'], x.rank, &layout));
    BENCH_TRY(
        import_get_choice(options, import_is_given(options, 'M') ? 'M' : 'm', "0|1", &is_spatial));
    BENCH_TRY(import_require_value(options, 'A', 1, "a result scaled by alpha"));
    BENCH_TRY(import_require_value(options, 'B', 0, "a result blended by beta"));
    import_spell_start(line, verb, &x, layout);
    import_append(line, "%s", is_spatial ? "" : " --reduce-dims 0");
    return true;
}

typedef struct batchnorm_call {
    enum { BACKWARD, TRAINING, INFERENCE } direction;
    bool has_saved, has_running; /* statistics */
    const char *caveat;
} batchnorm_call;

/* For years the logger wrote -s for running statistics and -r for saved ones. Only training can
 * have both. There, -I shows a later logger, and the lack of a layout an earlier one. */
static void read_as_logged(const import_options *options, batchnorm_call *call) {
    const bool has_either = call->has_saved || call->has_running;
    if (call->direction != TRAINING) {
        call->has_saved = has_either;
        call->has_running = has_either;
    } else if (call->has_saved != call->has_running && !import_is_given(options, 'I')) {
        call->has_saved = !call->has_saved;
        call->has_running = !call->has_running;
        if (import_is_given(options, 'L')) {
            call->caveat = "-s and -r were read as swapped, which this logger may have corrected";
        }
    }
}

static bool get_batchnorm_call(const import_command *command, const import_options *options,
                               batchnorm_call *call) {
    int forward = 0;
    int is_backward = 0;
    int is_saved = 0;
    int is_running = 0;
    BENCH_TRY(import_get_choice(options, 'F', "0|1|2", &forward));
    BENCH_TRY(import_get_choice(options, 'b', "0|1", &is_backward));
    BENCH_TRY(import_get_choice(options, 's', "0|1", &is_saved));
    BENCH_TRY(import_get_choice(options, 'r', "0|1", &is_running));
    *call = (batchnorm_call){
        .direction = forward == 2                  ? INFERENCE
                     : forward == 0 && is_backward ? BACKWARD
                                                   : TRAINING,
        .has_saved = is_saved,
        .has_running = is_running,
    };
    if (is_spelled_by_logger(command)) {
        read_as_logged(options, call);
    }
    /* Inference without running statistics takes those of the batch. */
    if (call->direction == INFERENCE && !call->has_running) {
        *call = (batchnorm_call){.direction = TRAINING};
    }
    return call->direction != INFERENCE ||
           import_require_value(options, 'I', 0, "a variance that is already inverted");
}

static bool batchnorm(const import_form *form, const import_command *command, import_line *line) {
    static const char *const verbs[] = {"batchnorm-bwd", "batchnorm-fwd", "batchnorm-infer"};
    const kiln_dtype dtype = (kiln_dtype)form->variant;
    import_options options;
    batchnorm_call call;
    const char *activation = NULL;
    BENCH_TRY(command->count > 1 || bench_fail("no shape, as MIOpen before 2.3 logs backward"));
    BENCH_TRY(import_miopen_read(command, batchnorm_options, "mM", &options));
    BENCH_TRY(get_batchnorm_call(command, &options, &call));
    BENCH_TRY(import_miopen_activation(&options, "fxy", &activation));
    BENCH_TRY(spell_batchnorm_shape(&options, verbs[call.direction], dtype, line));
    line->caveat = call.caveat;
    if (call.direction == TRAINING) {
        import_spell_statistics(line, call.has_saved, call.has_running);
    } else if (call.direction == BACKWARD && !call.has_saved) {
        import_append(line, " --stats recompute");
    }
    if (strstr(form->name, "16fp32") != NULL) {
        import_spell_narrow_parameters(line, dtype, call.direction == BACKWARD);
    }
    import_spell_activation(line, activation);
    return true;
}

static const import_option tensor_options[] = {
    {'n', "batchsize", "64"},
    {'c', "in_channels", "3"},
    {'H', "in_h", "32"},
    {'W', "in_w", "32"},
    {'o', "tensor_op", "0"},
    {'v', "tensor_val", "1"},
    {'A', "alpha1", "1"},
    {'B', "alpha2", "1"},
    {'G', "beta", "0"},
    {'F', "forw", NULL},
    {0},
};

/* Scaling is in place. The others are out = a * alpha1 OPERATION b * alpha2, plus out * beta. */
static bool tensor_operation(const import_form *form, const import_command *command,
                             import_line *line) {
    enum { SET, SCALE, ADD, MULTIPLY };
    static const char *const names[] = {"set", "scale", "add", "multiply", "min", "max"};
    import_options options;
    int operation = SET;
    int64_t lengths[4];
    kiln_tensor tensor;
    BENCH_TRY(import_miopen_read(command, tensor_options, "o", &options));
    BENCH_TRY(import_get_choice(&options, 'o', "0|1|2|3|4|5", &operation));
    if (operation == SET || operation > MULTIPLY) {
        return bench_fail("the operation %s", names[operation]);
    }
    BENCH_TRY(import_get_sizes(&options, "ncHW", lengths));
    BENCH_TRY(bench_ok(
        kiln_tensor_packed(&tensor, (kiln_dtype)form->variant, 4, lengths, KILN_CHANNELS_FIRST)));
    import_spell_elementwise(line, names[operation], &tensor, &tensor);
    line->caveat = command->is_logged ? "the log has no strides, layouts or broadcasts" : NULL;
    if (operation == SCALE) {
        double alpha = 1;
        BENCH_TRY(import_get_real(&options, 'v', &alpha));
        import_append(line, alpha == 1 ? " --in-place" : " --set alpha=%.15g --in-place", alpha);
        return true;
    }
    const char *scaled = "scaled operands, which may stand for a change of layout";
    return import_require_value(&options, 'A', 1, scaled) &&
           import_require_value(&options, 'B', 1, scaled) &&
           import_require_value(&options, 'G', 0, "a result blended by beta");
}

const import_form import_miopen_forms[] = {
    {"bnorm", batchnorm, KILN_F32},
    {"bnormfp16", batchnorm, KILN_F16},
    {"bnormbfp16", batchnorm, KILN_BF16},
    {"bnormfp16fp32", batchnorm, KILN_F16},
    {"bnormbfp16fp32", batchnorm, KILN_BF16},
    {"conv", import_miopen_conv, KILN_F32},
    {"convfp32", import_miopen_conv, KILN_F32},
    {"convfp16", import_miopen_conv, KILN_F16},
    {"convbfp16", import_miopen_conv, KILN_BF16},
    {"pool", import_miopen_pool, KILN_F32},
    {"poolfp16", import_miopen_pool, KILN_F16},
    {"poolbfp16", import_miopen_pool, KILN_BF16},
    {"activ", import_miopen_activ, KILN_F32},
    {"activfp16", import_miopen_activ, KILN_F16},
    {"activbfp16", import_miopen_activ, KILN_BF16},
    {"CBAInfer", import_miopen_fusion, KILN_F32},
    {"CBAInferfp16", import_miopen_fusion, KILN_F16},
    {"CBAInferbfp16", import_miopen_fusion, KILN_BF16},
    {"CAInfer", import_miopen_fusion, KILN_F32},
    {"CAInferfp16", import_miopen_fusion, KILN_F16},
    {"CAInferbfp16", import_miopen_fusion, KILN_BF16},
    {"-J", import_miopen_fusion, KILN_F32},
    {"fp16", import_miopen_fusion, KILN_F16},
    {"bfp16", import_miopen_fusion, KILN_BF16},
    {"groupnorm", import_miopen_groupnorm, KILN_F32},
    {"groupnormfp16", import_miopen_groupnorm, KILN_F16},
    {"groupnormbfp16", import_miopen_groupnorm, KILN_BF16},
    {"groupnormfp32", import_miopen_groupnorm, KILN_F32},
    {"groupnormfp64", import_miopen_groupnorm, KILN_F64},
    {"layernorm", import_miopen_layernorm, KILN_F32},
    {"layernormfp16", import_miopen_layernorm, KILN_F16},
    {"layernormbfp16", import_miopen_layernorm, KILN_BF16},
    {"layernormfp32", import_miopen_layernorm, KILN_F32},
    {"tensorop", tensor_operation, KILN_F32},
    {"tensoropfp16", tensor_operation, KILN_F16},
    {0},
};
