/* A command line or a suite's line. Each reader takes the flags that it knows; what is left over is
 * an error. Names and words match in any letter case. An absent flag leaves its variable as it is.
 */
#ifndef BENCH_FLAGS_H
#define BENCH_FLAGS_H

#include "bench/message.h"

#include <stdint.h>

enum { BENCH_MOST_WORDS = 512, BENCH_LINE_BYTES = 4096 };

typedef struct bench_flags {
    int count;
    const char *words[BENCH_MOST_WORDS];
    bool is_taken[BENCH_MOST_WORDS];
} bench_flags;

/* Both keep pointers into their text, and cut it up. `--name=value` becomes two words. */
bool bench_flags_from_arguments(bench_flags *flags, int count, char **arguments);
bool bench_flags_from_line(bench_flags *flags, char *line);

/* The next word that nobody took, unless it is a flag; otherwise NULL. */
const char *bench_take_positional(bench_flags *flags);

bool bench_has_flag(const bench_flags *flags, const char *name);
bool bench_require_flag(const bench_flags *flags, const char *name);

/* Whether a flag without a value is there. */
bool bench_take_switch(bench_flags *flags, const char *name);

bool bench_take_text(bench_flags *flags, const char *name, const char **text);

/* The value of `--name key=value`. Such flags repeat, once for each key. */
bool bench_take_keyed(bench_flags *flags, const char *name, const char *key, const char **text);

/* `choices` reads "max|avg", and `index` becomes the position of the one given. */
bool bench_take_choice(bench_flags *flags, const char *name, const char *choices, int *index);
bool bench_take_integer(bench_flags *flags, const char *name, int64_t least, int64_t most,
                        int64_t *value);
bool bench_take_real(bench_flags *flags, const char *name, double *value);

/* Integers between commas, `capacity` at most. */
bool bench_take_list(bench_flags *flags, const char *name, int capacity, int64_t *values,
                     int *count);

/* The same parsers for text at hand. `name` is what a message calls it. */
bool bench_parse_choice(const char *name, const char *text, const char *choices, int *index);
bool bench_parse_real(const char *name, const char *text, double *value);
bool bench_parse_list(const char *name, const char *text, int capacity, int64_t *values,
                      int *count);

/* Fails on the first word that nobody took. */
bool bench_flags_finish(const bench_flags *flags);

#endif
