#include "tests/fuzz/input.h"

#include <kiln/tunings.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t bytes) {
    kiln_tunings *tunings = NULL;
    (void)kiln_tunings_parse((const char *)data, bytes, "input", &tunings);
    kiln_tunings_destroy(tunings);
    return 0;
}
