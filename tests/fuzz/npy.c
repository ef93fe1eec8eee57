/* Each file is offered to operands of several ranks and types, with and without gaps. */
#include "bench/files/npy.h"
#include "tests/fuzz/input.h"

#include <stdlib.h>

static const struct {
    kiln_tensor tensor;
    size_t bytes; /* exactly its span, so that the sanitizer sees a stray store */
} operands[] = {
    {{KILN_F16, 2, {4, 2}, {2, 1}}, 16},
    {{KILN_F64, 1, {3}, {2}}, 40},
    {{KILN_BF16, 3, {2, 1, 3}, {1, 0, 2}}, 12},
    {{KILN_F32, 0, {0}, {0}}, 4},
};

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t bytes) {
    for (size_t index = 0; index < sizeof operands / sizeof *operands; index++) {
        FILE *file = open_input(data, bytes);
        if (file != NULL) {
            void *elements = malloc(operands[index].bytes);
            (void)bench_read_npy_file(file, &operands[index].tensor, elements);
            free(elements);
            fclose(file);
        }
    }
    return 0;
}
