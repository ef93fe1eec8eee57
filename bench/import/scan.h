/* Finds MIOpenDriver and ckProfiler commands in a stream of text, in constant memory. */
#ifndef BENCH_IMPORT_SCAN_H
#define BENCH_IMPORT_SCAN_H

#include "bench/message.h"

#include <stdio.h>

enum { IMPORT_MOST_WORDS = 160, IMPORT_WORD_BYTES = 256, IMPORT_MOST_BYTES = 1 << 30 };

typedef enum import_program { IMPORT_NO_PROGRAM, IMPORT_MIOPEN, IMPORT_CK } import_program;

/* The words after a program's name. Prose may follow the last argument. */
typedef struct import_command {
    import_program program;
    long line;
    bool is_logged;                   /* MIOpen's logger wrote it, as its prefix shows */
    char function[IMPORT_WORD_BYTES]; /* the function that the prefix names, or "" */
    bool is_cut;                      /* there were more words than fit */
    int count;
    char words[IMPORT_MOST_WORDS][IMPORT_WORD_BYTES];
} import_command;

/* Returning false ends the scan as a failure. */
typedef bool import_visitor(const import_command *command, void *context);

bool import_scan(FILE *file, import_visitor *visit, void *context);

#endif
