/* A file that parses must give entries whose texts are whole and whose times are numbers. */
#include "tests/fuzz/input.h"

#include <kiln/tunings.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t bytes) {
    kiln_tunings *tunings = NULL;
    (void)kiln_tunings_parse((const char *)data, bytes, "input", &tunings);
    for (size_t index = 0; index < kiln_tunings_count(tunings); index++) {
        kiln_tuning_entry entry = {.size = sizeof entry};
        if (kiln_tunings_get(tunings, index, &entry) != KILN_OK || entry.split < 0 ||
            !isfinite(entry.microseconds) ||
            strlen(entry.device) + strlen(entry.instance) + strlen(entry.problem) >= bytes) {
            abort();
        }
    }
    kiln_tunings_destroy(tunings);
    return 0;
}
