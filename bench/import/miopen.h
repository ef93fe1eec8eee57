/* The translators of MIOpenDriver's commands. A form's variant is its kiln_dtype. */
#ifndef BENCH_IMPORT_MIOPEN_H
#define BENCH_IMPORT_MIOPEN_H

#include "bench/import/forms.h"
#include "bench/import/options.h"

import_translator import_miopen_conv, import_miopen_pool, import_miopen_activ, import_miopen_fusion,
    import_miopen_groupnorm, import_miopen_layernorm;

/* Reads the flags, and fails on a logged line that has none of the letters that would end it. */
bool import_miopen_read(const import_command *command, const import_option *known,
                        const char *last_letters, import_options *options);

/* Each string has the letters for depth, height and width. */
typedef struct import_window_letters {
    const char *size, *stride, *pad, *dilation;
} import_window_letters;

bool import_miopen_window(const import_options *options, import_window_letters letters, int rank,
                          bench_window *window);

/* A convolution's sizes and layouts, and then what -z does to its padding. */
bool import_miopen_layer(const import_options *options, kiln_dtype dtype, import_conv *conv);
bool import_miopen_pad_mode(const import_options *options, import_conv *conv);

/* The catalog's function for an activation, or NULL for none. `letters` has those of the mode,
 * alpha and beta. */
bool import_miopen_activation(const import_options *options, const char *letters,
                              const char **function);

/* Whether the logger's prefix names a function with this in its name. */
bool import_is_logged_by(const import_command *command, const char *part);

#endif
