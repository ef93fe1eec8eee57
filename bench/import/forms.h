/* Translates a foreign command into problem lines. */
#ifndef BENCH_IMPORT_FORMS_H
#define BENCH_IMPORT_FORMS_H

#include "bench/import/scan.h"
#include "bench/import/spell.h"

enum { IMPORT_MOST_LINES = 3 };

typedef struct import_form import_form;

/* False, with a message that says what the command is, if Kiln does not do it. A command that runs
 * several directions fills as many lines, which start empty. */
typedef bool import_translator(const import_form *form, const import_command *command,
                               import_line *line);

/* What a command's first word selects. */
struct import_form {
    const char *name;
    import_translator *translate;
    int variant; /* tells apart the forms that share a translator */
};

/* Both end with a NULL name. */
extern const import_form import_miopen_forms[];
extern const import_form import_ck_forms[];

/* A whole number from 0 to INT32_MAX, so that the product of two cannot overflow. */
bool import_parse_size(const char *name, const char *text, int64_t *value);

#endif
