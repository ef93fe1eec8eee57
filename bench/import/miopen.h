/* The translators of MIOpenDriver's commands. A form's variant is its kiln_dtype. */
#ifndef BENCH_IMPORT_MIOPEN_H
#define BENCH_IMPORT_MIOPEN_H

#include "bench/import/forms.h"
#include "bench/import/options.h"

bool import_miopen_conv(const import_form *form, const import_command *command, import_line *line);
bool import_miopen_pool(const import_form *form, const import_command *command, import_line *line);

/* Reads the flags, and fails on a logged line that has none of the letters that would end it. */
bool import_miopen_read(const import_command *command, const import_option *known,
                        const char *last_letters, import_options *options);

/* Whether the logger's prefix names a function with this in its name. */
bool import_is_logged_by(const import_command *command, const char *part);

#endif
