/* MIOpenDriver's activations, alone and fused. Each becomes a function of the shipped catalog. */
#include "bench/import/miopen.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

enum { IDENTITY };

/* By MIOpen's modes. The catalog's function has these values of alpha and beta; NAN is any. */
static const struct {
    const char *function;
    double alpha, beta;
} activations[] = {
    {"copy", NAN, NAN},        {"sigmoid", NAN, NAN}, {"tanh", 1, 1},   {"relu", NAN, NAN},
    {"softplus", NAN, NAN},    {"abs", NAN, NAN},     {NULL, NAN, NAN}, {"relu6", 6, NAN},
    {"leaky_relu", 0.01, NAN}, {"elu", 1, NAN},
};

static bool differs(double value, double wanted) {
    return !isnan(wanted) && (float)value != (float)wanted;
}

bool import_miopen_activation(const import_options *options, const char *letters,
                              const char **function) {
    int64_t mode = IDENTITY;
    double alpha = 0;
    double beta = 0;
    BENCH_TRY(import_get_sizes(options, (const char[]){letters[0], '\0'}, &mode));
    BENCH_TRY(import_get_real(options, letters[1], &alpha));
    BENCH_TRY(import_get_real(options, letters[2], &beta));
    if (mode >= (int64_t)(sizeof activations / sizeof *activations) ||
        activations[mode].function == NULL) {
        return bench_fail("the activation %" PRId64 ", which the catalog has no function for",
                          mode);
    }
    if (differs(alpha, activations[mode].alpha) || differs(beta, activations[mode].beta)) {
        return bench_fail("%s with other parameters than the catalog's",
                          activations[mode].function);
    }
    *function = mode == IDENTITY ? NULL : activations[mode].function;
    return true;
}

static const import_option activation_options[] = {
    {'n', "batchsize", "100"}, {'c', "in_channels", "3"},
    {'H', "in_h", "32"},       {'W', "in_w", "32"},
    {'m', "mode", "3"},        {'A', "alpha", "1"},
    {'B', "beta", "1"},        {'G', "gamma", NULL},
    {'F', "forw", "0"},        {0},
};

bool import_miopen_activ(const import_form *form, const import_command *command,
                         import_line *line) {
    enum { BOTH, FORWARD, BACKWARD };
    import_options options;
    const char *function = NULL;
    int direction = BOTH;
    int64_t lengths[4];
    kiln_tensor x;
    BENCH_TRY(import_miopen_read(command, activation_options, "G", &options));
    BENCH_TRY(import_get_choice(&options, 'F', "0|1|2", &direction));
    BENCH_TRY(import_miopen_activation(&options, "mAB", &function));
    BENCH_TRY(import_get_sizes(&options, "ncHW", lengths));
    BENCH_TRY(bench_ok(
        kiln_tensor_packed(&x, (kiln_dtype)form->variant, 4, lengths, KILN_CHANNELS_FIRST)));
    line->caveat = command->is_logged ? "the log has no layout, and may show bf16 as f32" : NULL;
    if (direction != BACKWARD) {
        import_spell_elementwise(line++, function != NULL ? function : "copy", &x, &x);
    }
    if (direction != FORWARD) {
        char backward[64];
        snprintf(backward, sizeof backward, "%s.backward", function != NULL ? function : "copy");
        import_spell_elementwise(line, function != NULL ? backward : "copy", &x, &x);
    }
    return true;
}

/* The mode was -F, and is now -J. */
static const import_option fusion_options[] = {
    {'F', "fusion_mode", "0"},   {'J', "fusion_mode", "0"},
    {'n', "batchsize", "32"},    {'c', "in_channels", "3"},
    {'k', "out_channels", "32"}, {'g', "group_count", "1"},
    {'_', "spatial_dim", "2"},   {'!', "in_d", "1"},
    {'H', "in_h", "32"},         {'W', "in_w", "32"},
    {'@', "fil_d", "3"},         {'y', "fil_h", "3"},
    {'x', "fil_w", "3"},         {'#', "conv_stride_d", "1"},
    {'u', "conv_stride_h", "1"}, {'v', "conv_stride_w", "1"},
    {'$', "pad_d", "0"},         {'p', "pad_h", "0"},
    {'q', "pad_w", "0"},         {'^', "dilation_d", "1"},
    {'l', "dilation_h", "1"},    {'j', "dilation_w", "1"},
    {'z', "pad_mode", "conv"},   {'r', "pad_val", "0"},
    {'I', "in_layout", ""},      {'f', "fil_layout", ""},
    {'O', "out_layout", ""},     {'m', "activMode", "3"},
    {'M', "bnMode", "0"},        {'A', "alpha", "1"},
    {'B', "beta", "0"},          {'G', "gamma", NULL},
    {'D', "dot_graph", NULL},    {0},
};

enum { NORM_ALONE = 2 };

/* What each mode does after its convolution. */
static const struct {
    bool has_bias, has_norm, has_activation;
} modes[] = {{true, true, true},  {false, true, true},  {false, true, true}, {false, true, false},
             {true, false, true}, {false, false, true}, {true, false, false}};

/* Here the logger's -m is the batchnorm's mode, its -D the depth, and its -I the variance's form.
 */
static bool spell_norm_alone(const import_command *command, const import_options *options,
                             kiln_dtype dtype, import_line *line) {
    const bool is_logged = command->is_logged;
    const bool has_depth = is_logged && import_is_given(options, 'D');
    const char *function = "relu";
    kiln_layout layout = KILN_CHANNELS_FIRST;
    kiln_tensor x = {.dtype = dtype, .rank = 4 + has_depth};
    int is_spatial = 0;
    BENCH_TRY(import_get_sizes(options, has_depth ? "ncDHW" : "ncHW", x.lengths));
    BENCH_TRY(import_get_choice(options, is_logged ? 'm' : 'M', "0|1", &is_spatial));
    if (is_logged) {
        BENCH_TRY(!import_is_given(options, 'I') ||
                  import_require_value(options, 'I', 0, "a variance that is already inverted"));
    } else {
        BENCH_TRY(import_require_value(options, '_', 2, "a batchnorm with a third spatial axis"));
        BENCH_TRY(import_parse_layout(options->values['I'], x.rank, &layout));
        BENCH_TRY(import_miopen_activation(options, "mAB", &function));
    }
    import_spell_start(line, "batchnorm-infer", &x, layout);
    import_append(line, "%s", is_spatial ? "" : " --reduce-dims 0");
    import_spell_activation(line, function);
    return true;
}

/* In inference a batchnorm is a scale and a shift, and takes in the bias. */
static bool spell_function_after(int mode, const char *activation, import_line *line) {
    const char *first = modes[mode].has_norm ? "affine" : modes[mode].has_bias ? "bias" : NULL;
    if (first == NULL) {
        if (activation != NULL) {
            import_append(line, " --after %s", activation);
        }
        return true;
    }
    if (activation != NULL && strcmp(activation, "relu") != 0) {
        return bench_fail("%s and then %s, which the catalog has no function for", first,
                          activation);
    }
    import_append(line, " --after %s%s --per-channel %s", first, activation != NULL ? "_relu" : "",
                  modes[mode].has_norm ? "scale,shift" : "bias");
    return true;
}

static bool translate_fusion(kiln_dtype dtype, const import_command *command, import_line *line) {
    import_options options;
    import_conv conv;
    const char *activation = NULL;
    int mode = 0;
    BENCH_TRY(import_miopen_read(command, fusion_options, "gm", &options));
    BENCH_TRY(import_get_choice(&options, import_is_given(&options, 'J') ? 'J' : 'F',
                                "0|1|2|3|4|5|6", &mode));
    if (command->is_logged) {
        line->caveat =
            "the log has no activation, so ReLU stands for it, and may have the wrong type";
    }
    if (mode == NORM_ALONE) {
        return spell_norm_alone(command, &options, dtype, line);
    }
    BENCH_TRY(!modes[mode].has_norm || command->is_logged ||
              import_require_value(&options, 'M', 1, "a fused batchnorm for each activation"));
    BENCH_TRY(!modes[mode].has_activation ||
              import_miopen_activation(&options, "mAB", &activation));
    return import_miopen_layer(&options, dtype, &conv) && import_miopen_pad_mode(&options, &conv) &&
           import_spell_conv(line, IMPORT_FORWARD, &conv) &&
           spell_function_after(mode, activation, line);
}

/* For some modes the logger prints only the type's suffix as the name, which for f32 is nothing. */
bool import_miopen_fusion(const import_form *form, const import_command *command,
                          import_line *line) {
    if (command->words[0][0] != '-') {
        return translate_fusion((kiln_dtype)form->variant, command, line);
    }
    BENCH_TRY(command->count < IMPORT_MOST_WORDS || bench_fail("too many words"));
    import_command named = *command;
    memcpy(named.words + 1, command->words, (size_t)named.count++ * sizeof *named.words);
    return translate_fusion((kiln_dtype)form->variant, &named, line);
}
