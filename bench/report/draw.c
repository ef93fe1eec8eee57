#include "bench/report/draw.h"

#include <math.h>
#include <stdarg.h>
#include <stdint.h>
#include <string.h>

/* The bytes of the character of UTF-8 that starts here, or 0 if XML cannot hold it. */
static int character_bytes(const unsigned char *text) {
    static const uint32_t least[] = {0, ' ', 0x80, 0x800, 0x10000};
    const int bytes = 1 + (text[0] >= 0xc0) + (text[0] >= 0xe0) + (text[0] >= 0xf0);
    uint32_t code = bytes == 1 ? text[0] : text[0] & (0xffU >> bytes);
    for (int index = 1; index < bytes; index++) {
        if ((text[index] & 0xc0) != 0x80) {
            return 0;
        }
        code = code << 6 | (text[index] & 0x3f);
    }
    const bool is_reserved = (code >= 0xd800 && code < 0xe000) || (code | 1) == 0xffff;
    const uint32_t most = bytes == 1 ? 0x7e : 0x10ffff;
    return code >= least[bytes] && code <= most && !is_reserved ? bytes : 0;
}

static void print_text(FILE *file, const char *text) {
    while (*text != '\0') {
        const int bytes = character_bytes((const unsigned char *)text);
        if (bytes == 0) {
            fputs("&#xfffd;", file);
        } else if (strchr("<>&\"'", *text) != NULL) {
            fprintf(file, "&#%d;", *text);
        } else {
            fwrite(text, 1, (size_t)bytes, file);
        }
        text += bytes > 0 ? bytes : 1;
    }
}

static void print_measurement(FILE *file, double value) {
    if (value == 0) {
        fputs("&#8211;", file);
    } else if (value < 0.1) {
        fprintf(file, "%.2g", value);
    } else {
        fprintf(file, "%.*f", (value < 9.995) + (value < 999.95), value);
    }
}

void report_print(FILE *file, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    for (; *format != '\0'; format++) {
        const bool is_conversion = *format == '%';
        format += is_conversion;
        if (!is_conversion || *format == '%') {
            fputc(*format, file);
        } else if (*format == 's') {
            print_text(file, va_arg(arguments, const char *));
        } else if (*format == 'f') {
            fprintf(file, "%.1f", va_arg(arguments, double));
        } else if (*format == 'g') {
            print_measurement(file, va_arg(arguments, double));
        } else {
            fprintf(file, "%zu", va_arg(arguments, size_t));
            format++;
        }
    }
    va_end(arguments);
}

void report_cover(report_axis *axis, double value) {
    if (value > 0) {
        axis->least = axis->least > 0 ? fmin(axis->least, value) : value;
        axis->most = fmax(axis->most, value);
    }
}

void report_round_axis(report_axis *axis, double base) {
    const double first = floor(log(axis->least) / log(base) + 1e-9);
    const double last = fmax(ceil(log(axis->most) / log(base) - 1e-9), first + 1);
    axis->least = pow(base, first);
    axis->most = pow(base, last);
    const double step = ceil((last - first) / (REPORT_MOST_TICKS - 1));
    axis->tick_count = (int)((last - first) / step) + 1;
    for (int tick = 0; tick < axis->tick_count; tick++) {
        axis->ticks[tick] = pow(base, first + tick * step);
    }
}

double report_place(const report_axis *axis, double value) {
    const double share = log(value / axis->least) / log(axis->most / axis->least);
    return axis->start + fmin(fmax(share, 0), 1) * (axis->end - axis->start);
}

const char *report_device_name(const char *device) {
    return *device != '\0' ? device : "an unnamed device";
}
