/* What HIP does not tell about AMD's chips, from AMD's published specifications. It reports the
 * clock of the memory's controller, which is half the data rate on HBM2 only, and nothing of the
 * Infinity Cache. No figure here was measured. */
#ifndef KILN_PLATFORM_AMD_CHIPS_H
#define KILN_PLATFORM_AMD_CHIPS_H

#include <kiln/device.h>
#include <string.h>

/* Cache and bandwidth are those of the largest card with the chip. */
typedef struct kiln_amd_chip {
    const char *target;
    int transfers_per_clock;  /* 0 where it depends on the machine's memory */
    int gigabytes_per_second; /* for when the clock does not tell */
    int infinity_cache_megabytes;
} kiln_amd_chip;

static const kiln_amd_chip KILN_AMD_CHIPS[] = {
    {"gfx90a", 2, 1638, 0},    /* one die of an MI250X: HBM2e */
    {"gfx942", 4, 5300, 256},  /* MI300X: HBM3 */
    {"gfx950", 4, 8000, 256},  /* MI355X: HBM3E */
    {"gfx1030", 16, 576, 128}, /* RX 6950 XT: GDDR6, like the other cards below */
    {"gfx1100", 16, 960, 96},  /* RX 7900 XTX */
    {"gfx1101", 16, 624, 64},  /* RX 7800 XT */
    {"gfx1102", 16, 288, 32},  /* RX 7600 */
    {"gfx1150", 0, 128, 0},    /* Radeon 890M, with LPDDR5X-8000 */
    {"gfx1151", 0, 256, 32},   /* Radeon 8060S, likewise */
    {"gfx1200", 16, 320, 32},  /* RX 9060 XT */
    {"gfx1201", 16, 640, 64},  /* Radeon AI PRO R9700 */
};

/* `info` comes with HIP's L2, and with a bandwidth of two transfers a clock. */
static inline void kiln_amd_correct_figures(kiln_device_info *info) {
    /* On RDNA, HIP's unit is a work-group processor: two compute units, with the LDS of both. */
    info->shared_bytes_per_unit = info->shared_bytes_per_block * (info->wave_size == 32 ? 2 : 1);
    for (size_t index = 0; index < sizeof KILN_AMD_CHIPS / sizeof *KILN_AMD_CHIPS; index++) {
        const kiln_amd_chip *chip = &KILN_AMD_CHIPS[index];
        if (strcmp(chip->target, info->target) != 0) {
            continue;
        }
        const double clocked = info->peak_bytes_per_second / 2 * chip->transfers_per_clock;
        info->peak_bytes_per_second = clocked > 0 ? clocked : 1e9 * chip->gigabytes_per_second;
        if (chip->infinity_cache_megabytes > 0) {
            info->l2_bytes = (int64_t)chip->infinity_cache_megabytes << 20;
        }
    }
}

#endif
