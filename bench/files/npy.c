#include "bench/files/npy.h"

#include "bench/elements.h"
#include "bench/files/output.h"

#include <inttypes.h>
#include <kiln/reference/base.h>
#include <stdlib.h>

enum { MAGIC_BYTES = 6, PREAMBLE_BYTES = 10, MOST_HEADER_BYTES = 4096, HEADER_MULTIPLE = 64 };

static const char magic[] = "\x93NUMPY";
static const char *const descriptions[] = {
    [KILN_F16] = "<f2", [KILN_F32] = "<f4", [KILN_F64] = "<f8",
    [KILN_U8] = "|u1",  [KILN_I32] = "<i4", [KILN_I64] = "<i8",
};

typedef union element {
    uint16_t half;
    float single;
    double whole;
    int32_t word;
    int64_t wide;
} element;

typedef struct shape_text {
    char text[KILN_MAX_RANK * 24];
} shape_text;

/* As Python writes a tuple, less the brackets. */
static shape_text spell_shape(const kiln_tensor *tensor) {
    shape_text shape = {""};
    for (int axis = 0; axis < tensor->rank; axis++) {
        const size_t used = strlen(shape.text);
        snprintf(shape.text + used, sizeof shape.text - used, "%s%" PRId64 "%s",
                 axis > 0 ? ", " : "", tensor->lengths[axis], tensor->rank == 1 ? "," : "");
    }
    return shape;
}

static bool read_header(FILE *file, char header[MOST_HEADER_BYTES + 1]) {
    unsigned char start[PREAMBLE_BYTES + 2] = {0};
    if (fread(start, 1, PREAMBLE_BYTES, file) != PREAMBLE_BYTES ||
        memcmp(start, magic, MAGIC_BYTES) != 0 ||
        (start[MAGIC_BYTES] > 1 && fread(start + PREAMBLE_BYTES, 1, 2, file) != 2)) {
        return bench_fail("it is not a .npy file");
    }
    const size_t bytes = start[8] | start[9] << 8 | start[10] << 16 | (size_t)start[11] << 24;
    if (bytes > MOST_HEADER_BYTES) {
        return bench_fail("its header of %zu bytes is past the limit of %d", bytes,
                          MOST_HEADER_BYTES);
    }
    header[bytes] = '\0';
    return fread(header, 1, bytes, file) == bytes || bench_fail("it ends inside its header");
}

/* The text after `'key':`, or "". */
static const char *field(const char *header, const char *key) {
    const char *found = strstr(header, key);
    const char *colon = found != NULL ? strchr(found, ':') : NULL;
    return colon != NULL ? colon + 1 + strspn(colon + 1, " '\"") : "";
}

static bool check_shape(const char *text, const kiln_tensor *tensor) {
    const char *next = text + (*text == '(');
    bool matches = *text == '(';
    for (int axis = 0; axis < tensor->rank && matches; axis++) {
        char *end = NULL;
        matches = strtoll(next, &end, 10) == tensor->lengths[axis] && end != next;
        next = end + strspn(end, ", ");
    }
    return (matches && *next == ')') ||
           bench_fail("its shape is %.*s), but the operand's is (%s)", (int)strcspn(text, ")\n"),
                      text, spell_shape(tensor).text);
}

static bool is_integer(kiln_dtype dtype) {
    return dtype >= KILN_U8;
}

static bool find_dtype(const char *description, kiln_dtype wanted, kiln_dtype *dtype) {
    for (*dtype = KILN_F16; *dtype <= KILN_I64; (*dtype)++) {
        if (descriptions[*dtype] != NULL && strncmp(description, descriptions[*dtype], 3) == 0 &&
            is_integer(*dtype) == is_integer(wanted)) {
            return true;
        }
    }
    return bench_fail("its type is '%.3s'; save little-endian %s", description,
                      is_integer(wanted) ? "u8, i32 or i64" : "f16, f32 or f64");
}

/* An integer must come through unchanged, and passes through a double on its way. */
static bool check_range(double value, kiln_dtype dtype) {
    const double end = dtype == KILN_U8 ? 0x1p8 : dtype == KILN_I32 ? 0x1p31 : 0x1p53;
    return !is_integer(dtype) || (value < end && value >= (dtype == KILN_U8 ? 0 : -end)) ||
           bench_fail("it holds %.0f, which is too much for %s", value, kiln_dtype_name(dtype));
}

bool bench_read_npy_file(FILE *file, const kiln_tensor *tensor, void *data) {
    char header[MOST_HEADER_BYTES + 1];
    kiln_dtype dtype = KILN_NO_DTYPE;
    BENCH_TRY(read_header(file, header));
    BENCH_TRY(find_dtype(field(header, "descr"), tensor->dtype, &dtype));
    BENCH_TRY(check_shape(field(header, "shape"), tensor));

    kiln_tensor order = *tensor;
    for (int axis = 0; axis < tensor->rank && *field(header, "fortran_order") == 'T'; axis++) {
        order.lengths[axis] = tensor->lengths[tensor->rank - 1 - axis];
        order.strides[axis] = tensor->strides[tensor->rank - 1 - axis];
    }
    BENCH_EACH(cursor, &order) {
        element value;
        if (fread(&value, kiln_dtype_size(dtype), 1, file) != 1) {
            return bench_fail("it ends %" PRId64 " elements early", cursor.remaining);
        }
        const double number = kiln_reference_load(&value, dtype, 0);
        BENCH_TRY(check_range(number, tensor->dtype));
        kiln_reference_store(data, tensor->dtype, cursor.offset, number);
    }
    return true;
}

bool bench_read_npy(const char *path, const kiln_tensor *tensor, void *data) {
    FILE *file = bench_open_input(path);
    BENCH_TRY(file != NULL || bench_fail("%s: %s", path, bench_message()));
    const bool succeeded = bench_read_npy_file(file, tensor, data);
    fclose(file);
    return succeeded || bench_fail("%s: %s", path, bench_message());
}

static void write_header(FILE *file, const kiln_tensor *tensor, kiln_dtype dtype) {
    char header[MOST_HEADER_BYTES];
    const int length =
        snprintf(header, sizeof header, "{'descr': '%s', 'fortran_order': False, 'shape': (%s), }",
                 descriptions[dtype], spell_shape(tensor).text);
    const int padded = length + HEADER_MULTIPLE - (PREAMBLE_BYTES + length) % HEADER_MULTIPLE;
    fprintf(file, "%s%c%c%c%c%-*s\n", magic, 1, 0, padded % 256, padded / 256, padded - 1, header);
}

bool bench_write_npy(const char *path, const kiln_tensor *tensor, const void *data) {
    const kiln_dtype dtype = tensor->dtype == KILN_BF16 ? KILN_F32 : tensor->dtype;
    bench_output output;
    BENCH_TRY(bench_open_output(&output, path, BENCH_ARRAY));
    write_header(output.file, tensor, dtype);
    BENCH_EACH(cursor, tensor) {
        element value;
        kiln_reference_store(&value, dtype, 0,
                             kiln_reference_load(data, tensor->dtype, cursor.offset));
        fwrite(&value, kiln_dtype_size(dtype), 1, output.file);
    }
    return bench_finish_output(&output);
}
