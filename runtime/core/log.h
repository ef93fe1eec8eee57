/* KILN_LOG: each distinct problem that a program plans, as a line of a kiln-bench suite.
 *
 * A line must give the problem's key again, and spells only what differs from the bench's defaults.
 * Each operation spells its own flags; tests/core/test_log.c holds them to the bench's. */
#ifndef KILN_CORE_LOG_H
#define KILN_CORE_LOG_H

#include "core/problem.h"

typedef struct kiln_line {
    const kiln_problem *problem;
    kiln_dtype dtype;
    kiln_layout layout;
    size_t length; /* that the text would have with room enough */
    char text[4096];
} kiln_line;

/* Spells the verb, and the type, layout and shape of operand `index`. False if no log is kept. */
bool kiln_begin_line(kiln_line *line, const kiln_problem *problem, int index);

/* These put a space before what they spell. */
void kiln_spell(kiln_line *line, const char *format, ...) __attribute__((format(printf, 2, 3)));
void kiln_spell_if(kiln_line *line, bool is_wanted, const char *words);
void kiln_spell_axes(kiln_line *line, const char *flag, uint32_t axes);

/* A stride or a dilation of 0 stands for 1. */
void kiln_spell_window(kiln_line *line, int axes, const int64_t *lengths, const int64_t *strides,
                       const int64_t *dilations, const int64_t *pads, const int64_t *pads_end);

/* The type and strides of `tensor`, where they are not those of `usual`. */
void kiln_spell_operand(kiln_line *line, const char *name, const kiln_tensor *tensor,
                        const kiln_tensor *usual);

/* The same for operands `first` to `end` - 1, if present. Data is usually packed in the line's type
 * and layout, and a parameter in f32, or f64 for f64. */
void kiln_spell_data(kiln_line *line, int first, int end);
void kiln_spell_parameters(kiln_line *line, int first, int end);

/* Appends the line, unless the log has it. Threads and processes may share a log. */
kiln_status kiln_end_line(const kiln_line *line);

#endif
