/* Writes a problem line as the suites spell it. */
#ifndef BENCH_IMPORT_SPELL_H
#define BENCH_IMPORT_SPELL_H

#include "bench/window.h"

#include <kiln/tensor.h>

typedef struct import_line {
    char text[BENCH_LINE_BYTES];
    const char *caveat; /* what the user should know about this line, or NULL */
} import_line;

typedef enum import_direction { IMPORT_FORWARD, IMPORT_DATA, IMPORT_WEIGHTS } import_direction;

/* Each tensor also stands for its gradient. */
typedef struct import_conv {
    kiln_tensor x;
    kiln_layout x_layout, y_layout, w_layout;
    bool has_f32_weights, allows_tf32;
    int64_t filters, groups;
    bench_window window;
} import_conv;

typedef struct import_pool {
    kiln_tensor x;
    bench_window window;
    bool is_backward; /* then `x` stands for dx */
    bool is_average, excludes_pad;
    const char *indices; /* window, plane or NULL */
} import_pool;

/* Its scale and bias have x's type. */
typedef struct import_norm {
    kiln_tensor x;
    kiln_layout layout;
    int64_t groups;     /* of a group norm */
    int64_t first_axis; /* a layer norm reduces this one and those after it */
    double epsilon;
    bool is_backward, has_parameters, saves_statistics;
} import_norm;

void import_append(import_line *line, const char *format, ...)
    __attribute__((format(printf, 2, 3)));

/* The layout that the tensor has, or else the nearer one. */
kiln_layout import_layout_of(const kiln_tensor *tensor);

/* VERB --dtype --layout --shape. */
void import_spell_start(import_line *line, const char *verb, const kiln_tensor *tensor,
                        kiln_layout layout);

/* --strides, unless the layout gives the same. */
void import_spell_strides(import_line *line, const char *operand, const kiln_tensor *tensor,
                          kiln_layout layout);

/* The lengths after a window has slid over x. */
bool import_slide(const kiln_tensor *x, const bench_window *window, int64_t *lengths);

bool import_spell_conv(import_line *line, import_direction direction, const import_conv *conv);
bool import_spell_pool(import_line *line, const import_pool *pool);
bool import_spell_groupnorm(import_line *line, const import_norm *norm);
bool import_spell_layernorm(import_line *line, const import_norm *norm);

/* Nothing for NULL. */
void import_spell_activation(import_line *line, const char *function);

/* The flags of batchnorm-fwd for the statistics that it leaves alone. */
void import_spell_statistics(import_line *line, bool saves, bool updates_running);

/* The types of Composable Kernel's batchnorm: scale and bias have x's, and gradients are f32. */
void import_spell_narrow_parameters(import_line *line, kiln_dtype dtype, bool is_backward);

/* From an input to an output that may lie otherwise. */
void import_spell_elementwise(import_line *line, const char *function, const kiln_tensor *input,
                              const kiln_tensor *output);

#endif
