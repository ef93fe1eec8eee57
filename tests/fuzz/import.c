#include "bench/import/import.h"
#include "tests/fuzz/input.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t bytes) {
    FILE *file = open_input(data, bytes);
    if (file != NULL) {
        bench_import import = bench_start_import();
        (void)bench_import_file(&import, file, "input");
        bench_free_import(&import);
        fclose(file);
    }
    return 0;
}
