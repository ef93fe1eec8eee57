/* MIOpenDriver's flags: each has a letter, a long name and one value, and the last repeat wins. */
#ifndef BENCH_IMPORT_OPTIONS_H
#define BENCH_IMPORT_OPTIONS_H

#include "bench/import/scan.h"

#include <kiln/tensor.h>

typedef struct import_option {
    char letter;
    const char *name;
    const char *fallback; /* NULL for a flag that has no bearing on the problem */
} import_option;

/* The arrays are indexed by letter. */
typedef struct import_options {
    const char *names[128], *values[128];
    char order[IMPORT_MOST_WORDS]; /* the letters that were given */
} import_options;

/* `known` ends with a zeroed row. Several rows may give one letter its names. */
bool import_read_options(const import_command *command, const import_option *known,
                         import_options *options);

bool import_is_given(const import_options *options, char letter);

/* A value for each of the letters. */
bool import_get_sizes(const import_options *options, const char *letters, int64_t *values);
bool import_get_real(const import_options *options, char letter, double *value);
bool import_get_choice(const import_options *options, char letter, const char *choices, int *index);

/* Fails, with `what` as the message, if a flag is not at the value that turns its feature off. */
bool import_require_value(const import_options *options, char letter, double value,
                          const char *what);

/* An empty name is channels-first. */
bool import_parse_layout(const char *name, int rank, kiln_layout *layout);

#endif
