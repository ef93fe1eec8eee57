#include "bench/import/options.h"

#include "bench/import/forms.h"

#include <ctype.h>
#include <math.h>
#include <string.h>
#include <strings.h>

static const import_option shared_options[] = {
    {'i', "iter", NULL},
    {'V', "verify", NULL},
    {'t', "time", NULL},
    {'w', "wall", NULL},
    {'~', "gpubuffer_check", NULL},
    {'&', "tuning_policy", NULL},
    {'J', "use_hip_graph", NULL},
    {0},
};

static bool is_flag(const char *word) {
    const int letter = word[0] == '-' ? (unsigned char)word[1] : '\0';
    if (letter == '-') {
        return isalpha((unsigned char)word[2]);
    }
    return letter != '\0' && letter != '.' && !isdigit(letter);
}

/* After a single dash only the first character counts. */
static const import_option *find_option(const import_option *option, const char *word) {
    for (; is_flag(word) && option->letter != '\0'; option++) {
        if (word[1] == '-' ? strcmp(word + 2, option->name) == 0 : word[1] == option->letter) {
            return option;
        }
    }
    return NULL;
}

/* Prose may follow a command. If more of the problem follows that, the command was broken up. */
static bool check_rest(const import_command *command, const import_option *known, int first) {
    if (first < command->count && (first == 1 || strncmp(command->words[first], "..", 2) == 0)) {
        return bench_fail("flags that are left out");
    }
    for (int index = first; index < command->count; index++) {
        const import_option *option = find_option(known, command->words[index]);
        if (option != NULL && option->fallback != NULL) {
            return bench_fail("other text among the flags");
        }
    }
    return true;
}

bool import_read_options(const import_command *command, const import_option *known,
                         import_options *options) {
    *options = (import_options){0};
    for (const import_option *option = known; option->letter != '\0'; option++) {
        if (options->names[(int)option->letter] == NULL) {
            options->names[(int)option->letter] = option->name;
            options->values[(int)option->letter] = option->fallback;
        }
    }
    int index = 1;
    for (; index < command->count && is_flag(command->words[index]); index += 2) {
        if (command->is_cut && index + 2 >= command->count) {
            return bench_fail("more than %d words", IMPORT_MOST_WORDS);
        }
        const char *word = command->words[index];
        const import_option *option = find_option(known, word);
        option = option != NULL ? option : find_option(shared_options, word);
        BENCH_TRY(option != NULL || bench_fail("the unknown flag %.40s", word));
        if (index + 1 == command->count || is_flag(command->words[index + 1])) {
            return bench_fail("%.40s without a value", word);
        }
        options->values[(int)option->letter] = command->words[index + 1];
        options->order[index / 2] = option->letter;
    }
    return check_rest(command, known, index);
}

bool import_is_given(const import_options *options, char letter) {
    return strchr(options->order, letter) != NULL;
}

bool import_parse_size(const char *name, const char *text, int64_t *value) {
    int count = 0;
    return (bench_parse_list(name, text, 1, value, &count) && *value >= 0 && *value <= INT32_MAX) ||
           bench_fail("%s is '%.40s', not a whole number from 0 to %d", name, text, INT32_MAX);
}

bool import_get_sizes(const import_options *options, const char *letters, int64_t *values) {
    for (; *letters != '\0'; letters++) {
        const int letter = (unsigned char)*letters;
        BENCH_TRY(import_parse_size(options->names[letter], options->values[letter], values++));
    }
    return true;
}

bool import_get_real(const import_options *options, char letter, double *value) {
    const char *name = options->names[(int)letter];
    return bench_parse_real(name, options->values[(int)letter], value) &&
           (isfinite(*value) || bench_fail("%s is not finite", name));
}

bool import_get_choice(const import_options *options, char letter, const char *choices,
                       int *index) {
    return bench_parse_choice(options->names[(int)letter], options->values[(int)letter], choices,
                              index);
}

bool import_require_value(const import_options *options, char letter, double value,
                          const char *what) {
    double given = 0;
    return (import_get_real(options, letter, &given) && given == value) || bench_fail("%s", what);
}

bool import_parse_layout(const char *name, int rank, kiln_layout *layout) {
    const bool is_last = strcasecmp(name, rank == 5 ? "NDHWC" : "NHWC") == 0;
    *layout = is_last ? KILN_CHANNELS_LAST : KILN_CHANNELS_FIRST;
    return is_last || *name == '\0' || strcasecmp(name, rank == 5 ? "NCDHW" : "NCHW") == 0 ||
           bench_fail("the layout %.40s at rank %d", name, rank);
}
