#include "bench/names.h"

#include <stdint.h>
#include <stdlib.h>
#include <string.h>

const char *bench_name_of(const bench_names *names, const void *record) {
    return (const char *)record + names->record_bytes;
}

/* The slot that holds the name, or the empty one where it belongs. */
static size_t *find_slot(const bench_names *names, const char *name) {
    uint64_t hash = 0xcbf29ce484222325; /* FNV-1a */
    for (const char *next = name; *next != '\0'; next++) {
        hash = (hash ^ (unsigned char)*next) * 0x100000001b3;
    }
    for (hash ^= hash >> 32;; hash++) {
        size_t *slot = &names->slots[hash & (2 * names->capacity - 1)];
        if (*slot == 0 || strcmp(bench_name_of(names, names->records[*slot - 1]), name) == 0) {
            return slot;
        }
    }
}

static bool grow(bench_names *names) {
    const size_t capacity = names->capacity > 0 ? 2 * names->capacity : 8;
    void **records = (void **)realloc((void *)names->records, capacity * sizeof *records);
    BENCH_TRY(records != NULL || bench_fail("no host memory for %zu names", capacity));
    names->records = records;
    size_t *slots = calloc(2 * capacity, sizeof *slots);
    BENCH_TRY(slots != NULL || bench_fail("no host memory for %zu names", capacity));
    free(names->slots);
    names->slots = slots;
    names->capacity = capacity;
    for (size_t index = 0; index < names->count; index++) {
        *find_slot(names, bench_name_of(names, records[index])) = index + 1;
    }
    return true;
}

void *bench_find_name(const bench_names *names, const char *name) {
    const size_t slot = names->count > 0 ? *find_slot(names, name) : 0;
    return slot > 0 ? names->records[slot - 1] : NULL;
}

void *bench_add_name(bench_names *names, const char *name) {
    char *record = bench_find_name(names, name);
    if (record != NULL || (names->count == names->capacity && !grow(names))) {
        return record;
    }
    const size_t name_bytes = strlen(name) + 1;
    record = bench_allocate(names->record_bytes + name_bytes);
    if (record != NULL) {
        memset(record, 0, names->record_bytes);
        memcpy(record + names->record_bytes, name, name_bytes);
        *find_slot(names, name) = names->count + 1;
        names->records[names->count++] = record;
    }
    return record;
}

void bench_free_names(bench_names *names) {
    for (size_t index = 0; index < names->count; index++) {
        free(names->records[index]);
    }
    free((void *)names->records);
    free(names->slots);
    *names = (bench_names){.record_bytes = names->record_bytes};
}
