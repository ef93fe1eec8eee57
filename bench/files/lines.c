#include "bench/files/lines.h"

#include "bench/files/output.h"

#include <errno.h>
#include <string.h>
#include <sys/stat.h>

static const char byte_order_mark[] = "\xef\xbb\xbf";

static bool fail_as_too_large(const bench_lines *lines) {
    return bench_fail("the file is past the limit of %zu bytes", lines->most_bytes);
}

bool bench_open_lines(bench_lines *lines, const char *path, size_t most_bytes) {
    *lines = (bench_lines){.path = path, .most_bytes = most_bytes};
    struct stat facts;
    if (stat(path, &facts) == 0 && (size_t)facts.st_size > most_bytes) {
        return fail_as_too_large(lines);
    }
    lines->file = bench_open_input(path);
    return lines->file != NULL;
}

/* The next byte, with \r\n and \r as \n. */
static int next_byte(bench_lines *lines) {
    const int byte = getc(lines->file);
    if (byte == '\r') {
        const int after = getc(lines->file);
        if (after != '\n') {
            ungetc(after, lines->file);
        }
    }
    if (byte == '\0') {
        lines->is_broken = !bench_fail("this is not UTF-8 text; save the file as that");
    } else if (byte == EOF && ferror(lines->file)) {
        lines->is_broken = !bench_fail("%s", strerror(errno));
    } else if (byte != EOF && ++lines->bytes_read > lines->most_bytes) {
        lines->is_broken = !fail_as_too_large(lines);
    }
    return lines->is_broken ? EOF : byte == '\r' ? '\n' : byte;
}

bool bench_next_line(bench_lines *lines) {
    size_t length = 0;
    int byte = 0;
    lines->number++;
    lines->is_cut = false;
    while ((byte = next_byte(lines)) != EOF && byte != '\n') {
        if (length + 1 == sizeof lines->text) {
            lines->is_cut = true;
            continue;
        }
        lines->text[length++] = (char)byte;
        if (length == strlen(byte_order_mark) &&
            memcmp(lines->text, byte_order_mark, length) == 0) {
            length = 0;
        }
    }
    lines->text[length] = '\0';
    return !lines->is_broken && (byte != EOF || length > 0);
}

void bench_close_lines(bench_lines *lines) {
    if (lines->file != NULL && lines->file != stdin) {
        fclose(lines->file);
    }
}

char *bench_strip_comment(char *text) {
    size_t length = strcspn(text, "#");
    while (length > 0 && strchr(" \t", text[length - 1]) != NULL) {
        length--;
    }
    text[length] = '\0';
    return text + strspn(text, " \t");
}
