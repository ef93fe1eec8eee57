#include "bench/sweep/chip.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

enum { SMALL_NUMBERS = 4, NUMBERS = 9 };

void bench_write_chip(FILE *file, const kiln_device_info *device) {
    fprintf(file, "%s:%d:%d:%d:%d:%" PRId64 ":%" PRId64 ":%" PRId64 ":%" PRId64 ":%.0f",
            device->target, device->compute_units, device->wave_size, device->threads_per_unit,
            device->clock_megahertz, device->shared_bytes_per_block, device->shared_bytes_per_unit,
            device->l2_bytes, device->memory_bytes, device->peak_bytes_per_second);
}

bool bench_parse_chip(const char *text, kiln_device_info *device) {
    const size_t length = strcspn(text, ":");
    const char *next = text + length;
    double numbers[NUMBERS] = {0};
    bool is_valid = length > 0 && length < sizeof device->target;
    for (int index = 0; index < NUMBERS && is_valid; index++) {
        char *end = NULL;
        is_valid = *next == ':';
        numbers[index] = is_valid ? strtod(next + 1, &end) : 0;
        is_valid &= numbers[index] >= 1 && numbers[index] <= (index < SMALL_NUMBERS ? 1e5 : 1e15);
        next = end;
    }
    if (!is_valid || *next != '\0') {
        return bench_fail(
            "the chip '%.200s' is not a target and %d positive numbers between colons", text,
            NUMBERS);
    }
    *device = (kiln_device_info){
        .size = sizeof *device,
        .compute_units = (int32_t)numbers[0],
        .wave_size = (int32_t)numbers[1],
        .threads_per_unit = (int32_t)numbers[2],
        .clock_megahertz = (int32_t)numbers[3],
        .shared_bytes_per_block = (int64_t)numbers[4],
        .shared_bytes_per_unit = (int64_t)numbers[5],
        .l2_bytes = (int64_t)numbers[6],
        .memory_bytes = (int64_t)numbers[7],
        .peak_bytes_per_second = numbers[8],
    };
    memcpy(device->target, text, length);
    snprintf(device->platform, sizeof device->platform, "%s", *text == 'g' ? "amd" : "nvidia");
    return true;
}
