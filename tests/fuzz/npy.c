#include "bench/npy.h"
#include "tests/fuzz/input.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t bytes) {
    const kiln_tensor tensor = {KILN_F16, 2, {4, 2}, {2, 1}};
    uint16_t elements[8];
    FILE *file = open_input(data, bytes);
    if (file != NULL) {
        (void)bench_read_npy_file(file, &tensor, elements);
        fclose(file);
    }
    return 0;
}
