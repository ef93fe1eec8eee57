/* Collects the problems of the MIOpenDriver and ckProfiler commands in logs. */
#ifndef BENCH_IMPORT_IMPORT_H
#define BENCH_IMPORT_IMPORT_H

#include "bench/names.h"

#include <stdio.h>

typedef struct bench_import {
    bench_names problems, remarks;
    size_t imported, skipped;
    const char *path; /* being read */
} bench_import;

bench_import bench_start_import(void);

/* Adds a file's commands. `path` names it in remarks, and must outlive the import. */
bool bench_import_file(bench_import *import, FILE *file, const char *path);

void bench_write_import(const bench_import *import, FILE *problems, FILE *remarks);
void bench_free_import(bench_import *import);

#endif
