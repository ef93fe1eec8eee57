#include "bench/flags.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

static bool is_flag(const char *word) {
    return strncmp(word, "--", 2) == 0;
}

static bool add_word(bench_flags *flags, char *word) {
    char *equals = is_flag(word) ? strchr(word, '=') : NULL;
    if (flags->count + 2 > BENCH_MOST_WORDS) {
        return bench_fail("there are more than %d words", BENCH_MOST_WORDS - 1);
    }
    flags->words[flags->count++] = word;
    if (equals != NULL) {
        *equals = '\0';
        flags->words[flags->count++] = equals + 1;
    }
    return true;
}

bool bench_flags_from_arguments(bench_flags *flags, int count, char **arguments) {
    *flags = (bench_flags){0};
    for (int index = 0; index < count; index++) {
        BENCH_TRY(add_word(flags, arguments[index]));
    }
    return true;
}

bool bench_flags_from_line(bench_flags *flags, char *line) {
    *flags = (bench_flags){0};
    char *rest = NULL;
    for (char *word = strtok_r(line, " \t", &rest); word != NULL;
         word = strtok_r(NULL, " \t", &rest)) {
        char *last = word + strlen(word) - 1;
        if (last > word && *word == *last && strchr("'\"", *word) != NULL) { /* as in a shell */
            *last = '\0';
            word++;
        }
        BENCH_TRY(add_word(flags, word));
    }
    return true;
}

const char *bench_take_positional(bench_flags *flags) {
    for (int index = 0; index < flags->count; index++) {
        if (!flags->is_taken[index]) {
            flags->is_taken[index] = !is_flag(flags->words[index]);
            return flags->is_taken[index] ? flags->words[index] : NULL;
        }
    }
    return NULL;
}

static int find(const bench_flags *flags, const char *name, int from) {
    while (from < flags->count && strcasecmp(flags->words[from], name) != 0) {
        from++;
    }
    return from;
}

bool bench_has_flag(const bench_flags *flags, const char *name) {
    return find(flags, name, 0) < flags->count;
}

bool bench_require_flag(const bench_flags *flags, const char *name) {
    return bench_has_flag(flags, name) || bench_fail("%s is missing", name);
}

bool bench_take_switch(bench_flags *flags, const char *name) {
    for (int at = find(flags, name, 0); at < flags->count; at = find(flags, name, at + 1)) {
        flags->is_taken[at] = true;
    }
    return bench_has_flag(flags, name);
}

bool bench_take_keyed(bench_flags *flags, const char *name, const char *key, const char **text) {
    const size_t key_length = strlen(key);
    bool found = false;
    for (int at = find(flags, name, 0); at < flags->count; at = find(flags, name, at + 1)) {
        if (at + 1 == flags->count || is_flag(flags->words[at + 1])) {
            return bench_fail("%s needs a value", name);
        }
        const char *value = flags->words[at + 1];
        if (key_length > 0 &&
            (strncasecmp(value, key, key_length) != 0 || value[key_length] != '=')) {
            continue;
        }
        if (found) {
            return bench_fail("%s%s%s is given twice", name, key_length > 0 ? " " : "", key);
        }
        found = true;
        *text = key_length > 0 ? value + key_length + 1 : value;
        flags->is_taken[at] = true;
        flags->is_taken[at + 1] = true;
    }
    return true;
}

bool bench_take_text(bench_flags *flags, const char *name, const char **text) {
    return bench_take_keyed(flags, name, "", text);
}

bool bench_parse_choice(const char *name, const char *text, const char *choices, int *index) {
    const char *choice = choices;
    for (int position = 0; *choice != '\0'; position++) {
        const size_t length = strcspn(choice, "|");
        if (strlen(text) == length && strncasecmp(text, choice, length) == 0) {
            *index = position;
            return true;
        }
        choice += length + (choice[length] == '|');
    }
    return bench_fail("%s is '%.80s'; use %s", name, text, choices);
}

bool bench_parse_real(const char *name, const char *text, double *value) {
    char *end = NULL;
    *value = strtod(text, &end);
    return (end != text && *end == '\0') ||
           bench_fail("%s is '%.80s', which is not a number", name, text);
}

bool bench_parse_list(const char *name, const char *text, int capacity, int64_t *values,
                      int *count) {
    const char *next = text;
    for (*count = 0; *count < capacity;) {
        char *end = NULL;
        errno = 0;
        values[(*count)++] = strtoll(next, &end, 10);
        if (errno == ERANGE) {
            return bench_fail("%s is '%.80s', which overflows 64 bits", name, text);
        }
        if (end == next || (*end != ',' && *end != '\0')) {
            return bench_fail("%s is '%.80s'; use %s", name, text,
                              capacity > 1 ? "whole numbers between commas" : "a whole number");
        }
        if (*end == '\0') {
            return true;
        }
        next = end + 1;
    }
    return bench_fail("%s is '%.80s', but takes at most %d value%s", name, text, capacity,
                      capacity == 1 ? "" : "s");
}

bool bench_take_choice(bench_flags *flags, const char *name, const char *choices, int *index) {
    const char *text = NULL;
    BENCH_TRY(bench_take_text(flags, name, &text));
    return text == NULL || bench_parse_choice(name, text, choices, index);
}

bool bench_take_real(bench_flags *flags, const char *name, double *value) {
    const char *text = NULL;
    BENCH_TRY(bench_take_text(flags, name, &text));
    return text == NULL || bench_parse_real(name, text, value);
}

bool bench_take_list(bench_flags *flags, const char *name, int capacity, int64_t *values,
                     int *count) {
    const char *text = NULL;
    BENCH_TRY(bench_take_text(flags, name, &text));
    return text == NULL || bench_parse_list(name, text, capacity, values, count);
}

bool bench_take_integer(bench_flags *flags, const char *name, int64_t least, int64_t most,
                        int64_t *value) {
    int count = 0;
    BENCH_TRY(bench_take_list(flags, name, 1, value, &count));
    if (count > 0 && (*value < least || *value > most)) {
        return bench_fail("%s is %" PRId64 "; use %" PRId64 " to %" PRId64, name, *value, least,
                          most);
    }
    return true;
}

bool bench_flags_finish(const bench_flags *flags) {
    for (int index = 0; index < flags->count; index++) {
        if (flags->is_taken[index]) {
            continue;
        }
        const char *word = flags->words[index];
        const bool has_value =
            is_flag(word) && index + 1 < flags->count && !is_flag(flags->words[index + 1]);
        return bench_fail("'%.80s%s%.80s' means nothing here; see kiln-bench --help", word,
                          has_value ? " " : "", has_value ? flags->words[index + 1] : "");
    }
    return true;
}
