/* MIOpenDriver's group and layer norm. */
#include "bench/import/miopen.h"

#include <string.h>

/* A pasted line may have lost the logger's prefix, but only the logger says fp32 or fp64. */
static bool is_logged(const import_command *command) {
    return command->is_logged || strstr(command->words[0], "fp32") != NULL ||
           strstr(command->words[0], "fp64") != NULL;
}

/* `first` has the letters for N and C. The logger leaves out an axis that is not there; for the
 * driver it has length 0. */
static bool get_shape(const import_command *command, const import_options *options,
                      const char *first, kiln_tensor *x) {
    BENCH_TRY(import_get_sizes(options, first, x->lengths));
    x->rank = 2;
    for (const char *letter = "DHW"; *letter != '\0'; letter++) {
        BENCH_TRY(import_get_sizes(options, (const char[]){*letter, '\0'}, &x->lengths[x->rank]));
        x->rank += is_logged(command) ? import_is_given(options, *letter) : x->lengths[x->rank] > 0;
    }
    return true;
}

/* In mode 0 the scale is all ones and the bias all zeros. */
static bool get_settings(const import_options *options, import_norm *norm) {
    int is_learned = 0;
    BENCH_TRY(import_get_choice(options, 'm', "0|1", &is_learned));
    norm->has_parameters = is_learned;
    norm->saves_statistics = true;
    return import_get_real(options, 'e', &norm->epsilon);
}

static const import_option groupnorm_options[] = {
    {'n', "batchsize", "32"},
    {'c', "in_channels", "32"},
    {'D', "in_d", "14"},
    {'H', "in_h", "14"},
    {'W', "in_w", "14"},
    {'g', "num_groups", "4"},
    {'e', "eps", "1e-5"},
    {'m', "mode", "0"},
    {'F', "forw", NULL},
    {'u', "mt", NULL},
    {0},
};

bool import_miopen_groupnorm(const import_form *form, const import_command *command,
                             import_line *line) {
    import_options options;
    import_norm norm = {.x.dtype = (kiln_dtype)form->variant};
    BENCH_TRY(import_miopen_read(command, groupnorm_options, "F", &options));
    BENCH_TRY(get_shape(command, &options, "nc", &norm.x) && get_settings(&options, &norm));
    return import_get_sizes(&options, "g", &norm.groups) && import_spell_groupnorm(line, &norm);
}

/* The shape was -n and -c, then -X, and is now -N and -C. */
static const import_option layernorm_options[] = {
    {'n', "batchsize", "100"},   {'c', "in_channels", "3"},
    {'N', "in_n", "100"},        {'C', "in_c", "3"},
    {'D', "in_d", "0"},          {'H', "in_h", "32"},
    {'W', "in_w", "32"},         {'X', "input", ""},
    {'L', "layout", ""},         {'o', "normalized_dim", "3"},
    {'o', "nomalized_dim", "3"}, {'e', "eps", "1e-5"},
    {'m', "mode", "0"},          {'F', "forw", "1"},
    {'u', "mt", NULL},           {0},
};

static bool parse_shape(const char *text, kiln_tensor *x) {
    char list[IMPORT_WORD_BYTES] = "";
    for (size_t index = 0; text[index] != '\0'; index++) {
        list[index] = (char)(text[index] == 'x' ? ',' : text[index]);
    }
    return bench_parse_list("input", list, 5, x->lengths, &x->rank);
}

bool import_miopen_layernorm(const import_form *form, const import_command *command,
                             import_line *line) {
    enum { BOTH, FORWARD, BACKWARD };
    import_options options;
    import_norm norm = {.x.dtype = (kiln_dtype)form->variant};
    int direction = FORWARD;
    BENCH_TRY(import_miopen_read(command, layernorm_options, "m", &options));
    const bool is_recent = strpbrk(options.order, "NCL") != NULL;
    BENCH_TRY(import_is_given(&options, 'X')
                  ? parse_shape(options.values['X'], &norm.x)
                  : get_shape(command, &options, is_recent ? "NC" : "nc", &norm.x));
    BENCH_TRY(import_parse_layout(options.values['L'], norm.x.rank, &norm.layout));
    BENCH_TRY(get_settings(&options, &norm) && import_get_sizes(&options, "o", &norm.first_axis));
    BENCH_TRY(import_get_choice(&options, 'F', "0|1|2", &direction));
    direction = is_recent && !import_is_given(&options, 'F') ? BOTH : direction;
    if (is_logged(command) && !import_is_given(&options, 'o')) {
        norm.first_axis = norm.x.rank - 1;
        line->caveat = "the log does not say which axes are normalised, so the last one is";
    }
    BENCH_TRY(direction == BACKWARD || import_spell_layernorm(line++, &norm));
    norm.is_backward = true;
    return direction == FORWARD || import_spell_layernorm(line, &norm);
}
