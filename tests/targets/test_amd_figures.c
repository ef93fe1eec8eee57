/* From the clocks and bus widths of AMD's cards to the bandwidths and caches that AMD publishes. */
#include "platform/amd/chips.h"
#include "tests/support/check.h"

#include <math.h>
#include <stdio.h>

static const struct card {
    const char *target;
    double megahertz, bits;
    double gigabytes_per_second;
    int64_t cache_megabytes;
} CARDS[] = {
    {"gfx90a", 1600, 4096, 1638, 4},   /* MI210, whose last cache is the L2 */
    {"gfx942", 1300, 8192, 5300, 256}, /* MI300X */
    {"gfx1100", 1249, 384, 960, 96},   /* RX 7900 XTX */
    {"gfx1100", 1250, 0, 960, 96},     /* the same, under a driver that gives no width */
    {"gfx1101", 1124, 192, 432, 64},   /* RX 7700 XT, with less than its chip's whole bus */
    {"gfx1151", 1000, 256, 256, 32},   /* Radeon 8060S */
    {"gfx1201", 1258, 256, 640, 64},   /* Radeon AI PRO R9700 */
    {"gfx908", 1200, 4096, 1229, 4},   /* not in the table, so as reported */
};

int main(void) {
    for (size_t index = 0; index < sizeof CARDS / sizeof *CARDS; index++) {
        const struct card *card = &CARDS[index];
        kiln_device_info info = {
            .l2_bytes = 4 << 20,
            .peak_bytes_per_second = 2e6 * card->megahertz * card->bits / 8,
        };
        snprintf(info.target, sizeof info.target, "%s", card->target);
        kiln_amd_correct_figures(&info);
        const double found = info.peak_bytes_per_second / 1e9;
        CHECK_THAT(fabs(found / card->gigabytes_per_second - 1) < 0.01, "%s has %.0f GB/s",
                   card->target, found);
        CHECK_THAT(info.l2_bytes == card->cache_megabytes << 20, "%s's cache", card->target);
    }
    for (int32_t wave_size = 32; wave_size <= 64; wave_size *= 2) { /* RDNA's unit is a pair */
        kiln_device_info info = {.wave_size = wave_size, .shared_bytes_per_block = 1 << 16};
        kiln_amd_correct_figures(&info);
        CHECK(info.shared_bytes_per_unit == (wave_size == 32 ? 1 << 17 : 1 << 16));
    }
    return test_status();
}
