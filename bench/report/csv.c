#include "bench/report/csv.h"

#include <errno.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

static int peek(const report_csv *csv) {
    return ungetc(getc_unlocked(csv->file), csv->file);
}

/* With \r\n and \r as \n, and EOF from the first fault on. */
static int next_byte(report_csv *csv) {
    int byte = csv->is_broken ? EOF : getc_unlocked(csv->file);
    if (byte == '\r') {
        byte = peek(csv) == '\n' ? getc_unlocked(csv->file) : '\n';
    }
    csv->lines_ended += byte == '\n';
    if (byte == '\0') {
        csv->is_broken = !bench_fail("this is not UTF-8 text; save the file as CSV UTF-8");
    } else if (byte == EOF && ferror(csv->file) && !csv->is_broken) {
        csv->is_broken = !bench_fail("%s", strerror(errno));
    } else if (byte != EOF && ++csv->bytes_read > REPORT_MOST_BYTES) {
        csv->is_broken = !bench_fail("the file is past the limit of %d bytes", REPORT_MOST_BYTES);
    }
    return csv->is_broken ? EOF : byte;
}

static bool is_separator(const report_csv *csv, int byte) {
    return csv->separator != 0 ? byte == csv->separator : strchr(",;\t", byte) != NULL;
}

static bool ends_with(const char *cell, size_t length, const char *bytes) {
    return length >= strlen(bytes) &&
           memcmp(cell + length - strlen(bytes), bytes, strlen(bytes)) == 0;
}

/* Returns the cell's new length. A BOM is dropped, and a no-break space is a blank. */
static size_t extend_cell(char *cell, size_t length, int byte) {
    cell[length++] = (char)byte;
    if (ends_with(cell, length, "\xef\xbb\xbf")) {
        return length - 3;
    }
    if (byte > ' ' && !ends_with(cell, length, "\xc2\xa0")) {
        return length;
    }
    length -= byte > ' ' ? 2 : 1;
    cell[length] = ' ';
    return length + (length > 0 && cell[length - 1] != ' ');
}

/* Returns the byte that ends the cell. */
static int read_cell(report_csv *csv, size_t *used) {
    char *cell = csv->text + *used;
    size_t length = 0;
    bool is_quoted = false;
    int byte = 0;
    while ((byte = next_byte(csv)) != EOF &&
           (is_quoted || (byte != '\n' && !is_separator(csv, byte)))) {
        if (*used + length + REPORT_MOST_CELLS + 2 > sizeof csv->text) {
            csv->is_broken = !bench_fail("the row is too long, or a quote is never closed");
        } else if (byte == '"' && is_quoted && peek(csv) == '"') {
            length = extend_cell(cell, length, next_byte(csv));
        } else if (byte == '"' && (is_quoted || length == 0)) {
            is_quoted = !is_quoted;
        } else {
            length = extend_cell(cell, length, byte);
        }
    }
    if (is_quoted && !csv->is_broken) {
        csv->is_broken = !bench_fail("a quote is never closed");
    }
    length -= length > 0 && cell[length - 1] == ' ';
    cell[length] = '\0';
    *used += length + 1;
    csv->cells[csv->count++] = cell;
    return byte;
}

bool report_next_row(report_csv *csv) {
    for (int end = '\n'; end != EOF;) {
        size_t used = 0;
        csv->count = 0;
        csv->line = csv->lines_ended + 1;
        while ((end = read_cell(csv, &used)) != EOF && end != '\n') {
            csv->last_separator = (char)end;
            if (csv->count == REPORT_MOST_CELLS) {
                csv->is_broken = !bench_fail("there are more than %d cells", REPORT_MOST_CELLS);
                return false;
            }
        }
        if (used > (size_t)csv->count) {
            return !csv->is_broken;
        }
    }
    return false;
}

/* Where commas separate the cells, one in a number may just as well group thousands. */
static bool check_decimal_mark(report_csv *csv, const char *name, const char *text, char mark) {
    if (csv->decimal_mark == 0) {
        csv->decimal_mark = (char)(csv->separator == ',' ? '.' : mark);
    }
    return mark == csv->decimal_mark ||
           bench_fail("%s is '%.40s', but this file's decimal mark is '%c'; save the numbers "
                      "with it, and with no thousands separator",
                      name, text, csv->decimal_mark);
}

bool report_parse_number(report_csv *csv, const char *name, const char *text, double *value) {
    char number[64];
    const bool fits = snprintf(number, sizeof number, "%s", text) < (int)sizeof number;
    char *mark = strpbrk(number, ".,");
    if (mark != NULL) {
        BENCH_TRY(check_decimal_mark(csv, name, text, *mark));
        *mark = '.';
    }
    char *end = NULL;
    *value = strtod(number, &end);
    *value = isnan(*value) ? 0 : *value;
    /* Within these bounds no product or ratio of a few numbers overflows. */
    return (fits && *end == '\0' && (*value == 0 || (*value > 1e-20 && *value < 1e20))) ||
           bench_fail("%s is '%.40s'; use a plain positive number, or leave it empty", name, text);
}
