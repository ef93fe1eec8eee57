/* Distinct strings, numbered in order of arrival, each with a record. */
#ifndef BENCH_NAMES_H
#define BENCH_NAMES_H

#include "bench/message.h"

/* Start with all but `record_bytes` zeroed. */
typedef struct bench_names {
    size_t record_bytes;
    size_t count, capacity;
    void **records; /* each is followed by its name, and never moves */
    size_t *slots;  /* a hash table of twice the capacity: one more than a number, or 0 */
} bench_names;

/* The name's record, or NULL. */
void *bench_find_name(const bench_names *names, const char *name);

/* The name's record, zeroed if it is new. NULL, with a message, when memory runs out. */
void *bench_add_name(bench_names *names, const char *name);

const char *bench_name_of(const bench_names *names, const void *record);
void bench_free_names(bench_names *names);

#endif
