/* launches CHIP SUITE...: prints each kernel that the library would launch on a card with the chip.
 *
 * It plans and runs every line on addresses that nothing reads. The linker leads the library's
 * calls of the platform here (--wrap), so the choices are those of the AMD build itself. A line of
 * output has the distance of the kernel's entry from `anchor`, the rest of its record, and the
 * suite's file and line. */
#include "bench/sweep/suite.h"
#include "platform/amd/chips.h"
#include "platform/platform.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

enum { KIB = 1024 };

/* From AMD's specifications, as HIP would give them: on RDNA a unit is a work-group processor. */
static const struct card {
    const char *name, *target;
    int32_t units, wave_size, megahertz, shared_kib;
    int64_t gigabytes;
} CARDS[] = {
    {"MI300X", "gfx942", 304, 64, 2100, 64, 192},
    {"MI355X", "gfx950", 256, 64, 2400, 160, 288},
    {"Radeon RX 7900 XTX", "gfx1100", 48, 32, 2500, 64, 24},
    {"Radeon AI PRO R9700", "gfx1201", 32, 32, 2920, 64, 32},
};

const char anchor = 0;

static kiln_device_info device;
static const bench_suite_line *current_line;

static bool describe_device(const char *target) {
    for (const struct card *card = CARDS; card < CARDS + sizeof CARDS / sizeof *CARDS; card++) {
        if (strcmp(card->target, target) != 0) {
            continue;
        }
        device = (kiln_device_info){
            .platform = "amd",
            .compute_units = card->units,
            .wave_size = card->wave_size,
            .threads_per_unit = 2048,
            .clock_megahertz = card->megahertz,
            .shared_bytes_per_block = (int64_t)card->shared_kib * KIB,
            .memory_bytes = card->gigabytes << 30,
        };
        snprintf(device.name, sizeof device.name, "%s", card->name);
        snprintf(device.target, sizeof device.target, "%s", card->target);
        kiln_amd_correct_figures(&device);
        return true;
    }
    return false;
}

/* NOLINTBEGIN(bugprone-reserved-identifier): the linker chooses these names. */
kiln_status __wrap_kiln_platform_device(int *ordinal, const kiln_device_info **info) {
    *ordinal = 0;
    *info = &device;
    return KILN_OK;
}

kiln_status __wrap_kiln_platform_prepare(const kiln_kernel *kernel) {
    return kernel->shared_bytes <= device.shared_bytes_per_block ? KILN_OK : KILN_DEVICE_ERROR;
}

kiln_status __wrap_kiln_platform_launch(const kiln_kernel *kernel, kiln_grid grid,
                                        const void *arguments, kiln_stream stream) {
    (void)arguments, (void)stream;
    printf("%" PRIdPTR " %d %d %d %s:%ld\n", (intptr_t)kernel->entry - (intptr_t)&anchor,
           kernel->threads, kernel->blocks_per_unit, kernel->shared_bytes, current_line->path,
           current_line->number);
    return kiln_check_grid(&grid);
}
/* NOLINTEND(bugprone-reserved-identifier) */

/* Aligned, and far from the others. */
static void *address_of_buffer(int index) {
    return (void *)((uintptr_t)(index + 1) << 40); /* NOLINT(performance-no-int-to-ptr) */
}

static bool run_line(const char *text) {
    const bench_settings settings = bench_default_settings();
    bench_job job;
    BENCH_TRY(bench_parse_job(&job, text, &settings));
    const bench_problem *problem = &job.problem;
    const kiln_plan_options options = bench_plan_options(&job.settings, problem, NULL, 0);
    void *buffers[BENCH_MOST_OPERANDS] = {NULL};
    for (int index = 0; index < problem->operand_count; index++) {
        const bench_operand *operand = &problem->operands[index];
        buffers[index] = operand->name != NULL ? address_of_buffer(operand->home) : NULL;
    }
    kiln_plan *plan = NULL;
    const bool succeeded = bench_ok(problem->operation->plan(problem, &options, &plan)) &&
                           bench_ok(problem->operation->run(problem, plan, buffers,
                                                            address_of_buffer(BENCH_MOST_OPERANDS),
                                                            kiln_plan_workspace_bytes(plan), NULL));
    kiln_plan_destroy(plan);
    return succeeded;
}

int main(int argc, char **argv) {
    if (argc < 3 || !describe_device(argv[1])) {
        fprintf(stderr, "usage: launches gfx942|gfx950|gfx1100|gfx1201 SUITE...\n");
        return EXIT_FAILURE;
    }
    bench_suite suite = bench_read_suites((const char *const *)argv + 2);
    size_t failures = suite.unreadable;
    for (size_t index = 0; index < suite.count; index++) {
        current_line = &suite.lines[index];
        if (!run_line(current_line->text)) {
            bench_blame_line(current_line);
            failures++;
        }
    }
    bench_free_suite(&suite);
    return failures == 0 ? EXIT_SUCCESS : EXIT_FAILURE;
}
