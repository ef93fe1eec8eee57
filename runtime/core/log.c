#include "core/log.h"

#include "core/error.h"

#include <errno.h>
#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>

static const char *log_path(void) {
    const char *path = getenv("KILN_LOG");
    return path != NULL ? path : "";
}

static void append_arguments(kiln_line *line, const char *format, va_list arguments) {
    if (line->length < sizeof line->text) {
        line->length += (size_t)vsnprintf(line->text + line->length,
                                          sizeof line->text - line->length, format, arguments);
    }
}

__attribute__((format(printf, 2, 3))) static void append(kiln_line *line, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    append_arguments(line, format, arguments);
    va_end(arguments);
}

void kiln_spell(kiln_line *line, const char *format, ...) {
    append(line, " ");
    va_list arguments;
    va_start(arguments, format);
    append_arguments(line, format, arguments);
    va_end(arguments);
}

void kiln_spell_if(kiln_line *line, bool is_wanted, const char *words) {
    if (is_wanted) {
        kiln_spell(line, "%s", words);
    }
}

static void append_values(kiln_line *line, const int64_t *values, int count) {
    for (int index = 0; index < count; index++) {
        append(line, "%s%" PRId64, index > 0 ? "," : "", values[index]);
    }
}

static void spell_list(kiln_line *line, const char *flag, const int64_t *values, int count) {
    kiln_spell(line, "%s ", flag);
    append_values(line, values, count);
}

void kiln_spell_axes(kiln_line *line, const char *flag, uint32_t axes) {
    int64_t listed[KILN_MAX_RANK];
    int count = 0;
    for (int axis = 0; axis < KILN_MAX_RANK; axis++) {
        if ((axes >> axis & 1) != 0) {
            listed[count++] = axis;
        }
    }
    spell_list(line, flag, listed, count);
}

/* Raises the values to `least`, and leaves the flag out if they are then all that. */
static void spell_above(kiln_line *line, const char *flag, const int64_t *values, int count,
                        int64_t least) {
    int64_t raised[KILN_MAX_RANK];
    bool is_above = false;
    for (int index = 0; index < count; index++) {
        raised[index] = values[index] > least ? values[index] : least;
        is_above |= values[index] > least;
    }
    if (is_above) {
        spell_list(line, flag, raised, count);
    }
}

void kiln_spell_window(kiln_line *line, int axes, const int64_t *lengths, const int64_t *strides,
                       const int64_t *dilations, const int64_t *pads, const int64_t *pads_end) {
    spell_list(line, "--window", lengths, axes);
    spell_above(line, "--stride", strides, axes, 1);
    spell_above(line, "--dilation", dilations, axes, 1);
    spell_above(line, "--pad", pads, axes, 0);
    if (memcmp(pads, pads_end, (size_t)axes * sizeof *pads) != 0) {
        spell_list(line, "--pad-end", pads_end, axes);
    }
}

bool kiln_begin_line(kiln_line *line, const kiln_problem *problem, int index) {
    if (*log_path() == '\0') {
        return false;
    }
    const kiln_tensor *shape = &problem->operands[index].tensor;
    const bool is_last = shape->rank > 2 && shape->strides[1] == 1;
    *line = (kiln_line){problem, shape->dtype, is_last ? KILN_CHANNELS_LAST : KILN_CHANNELS_FIRST,
                        0, ""};
    for (const char *letter = problem->operation->name; *letter != '\0'; letter++) {
        append(line, "%c", *letter == '_' ? '-' : *letter);
    }
    kiln_spell(line, "--dtype %s", kiln_dtype_name(shape->dtype));
    kiln_spell_if(line, is_last, "--layout channels-last");
    spell_list(line, "--shape", shape->lengths, shape->rank);
    return true;
}

void kiln_spell_operand(kiln_line *line, const char *name, const kiln_tensor *tensor,
                        const kiln_tensor *usual) {
    if (tensor->dtype != usual->dtype) {
        kiln_spell(line, "--type %s=%s", name, kiln_dtype_name(tensor->dtype));
    }
    for (int axis = 0; axis < tensor->rank; axis++) {
        if (tensor->lengths[axis] != 1 && tensor->strides[axis] != usual->strides[axis]) {
            kiln_spell(line, "--strides %s=", name);
            append_values(line, tensor->strides, tensor->rank);
            return;
        }
    }
}

static void spell_packed(kiln_line *line, int first, int end, kiln_dtype dtype,
                         kiln_layout layout) {
    for (int index = first; index < end; index++) {
        const kiln_operand *operand = &line->problem->operands[index];
        const kiln_tensor *tensor = &operand->tensor;
        kiln_tensor usual;
        if (operand->name != NULL &&
            kiln_tensor_packed(&usual, dtype, tensor->rank, tensor->lengths, layout) == KILN_OK) {
            kiln_spell_operand(line, operand->name, tensor, &usual);
        }
    }
}

void kiln_spell_data(kiln_line *line, int first, int end) {
    spell_packed(line, first, end, line->dtype, line->layout);
}

void kiln_spell_parameters(kiln_line *line, int first, int end) {
    spell_packed(line, first, end, line->dtype == KILN_F64 ? KILN_F64 : KILN_F32,
                 KILN_CHANNELS_FIRST);
}

/* The file is the only record of what has been logged, so a second run adds only what is new. */
static bool has_line(FILE *file, const kiln_line *line, bool *ends_whole) {
    char *text = NULL;
    size_t capacity = 0;
    bool found = false;
    for (ssize_t length = 0; !found && (length = getline(&text, &capacity, file)) > 0;) {
        *ends_whole = text[length - 1] == '\n';
        found =
            strcspn(text, "\r\n") == line->length && memcmp(text, line->text, line->length) == 0;
    }
    free(text);
    return found;
}

static bool add_line(FILE *file, const kiln_line *line) {
    struct stat facts;
    if (fstat(fileno(file), &facts) != 0) {
        return false;
    }
    bool ends_whole = true;
    /* A terminal or a pipe cannot be read back. Closing the file unlocks it. */
    if (S_ISREG(facts.st_mode)) {
        flock(fileno(file), LOCK_EX); /* Where locks do not work, a line may be repeated. */
        if (fseek(file, 0, SEEK_SET) != 0) {
            return false;
        }
        if (has_line(file, line, &ends_whole)) {
            return true;
        }
        if (fseek(file, 0, SEEK_END) != 0) {
            return false;
        }
    }
    return fprintf(file, "%s%s\n", ends_whole ? "" : "\n", line->text) > 0;
}

kiln_status kiln_end_line(const kiln_line *line) {
    const char *path = log_path();
    if (line->length >= sizeof line->text) {
        return kiln_invalid("KILN_LOG is set, but this problem is too long for a suite's line");
    }
    FILE *file = fopen(path, "a+e");
    const bool is_added = file != NULL && add_line(file, line);
    if ((file != NULL && fclose(file) != 0) || !is_added) {
        return kiln_invalid("KILN_LOG is '%s', which cannot be written: %s", path, strerror(errno));
    }
    return KILN_OK;
}
