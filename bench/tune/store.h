/* Adding to a tuning file. */
#ifndef BENCH_TUNE_STORE_H
#define BENCH_TUNE_STORE_H

#include "bench/message.h"

#include <kiln/tunings.h>

/* Loads a file that may be absent or empty, in which case `tunings` is NULL. */
bool bench_load_tunings(const char *path, kiln_tunings **tunings);

kiln_tuning_entry bench_tuning_at(const kiln_tunings *tunings, size_t index);

typedef enum bench_precedence { BENCH_KEEP_NEWER, BENCH_KEEP_FASTER } bench_precedence;

/* Merges entries into the file, whose other lines and comments stay. It is replaced in one step and
 * under a lock, so it is never half written, and processes that share it lose nothing. */
bool bench_store_tunings(const char *path, const kiln_tuning_entry *entries, size_t count,
                         bench_precedence precedence);

#endif
