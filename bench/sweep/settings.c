#include "bench/sweep/settings.h"

#include <inttypes.h>
#include <kiln/device.h>
#include <string.h>
#include <strings.h>

enum { ALLOCATION_ALIGNMENT = 256, MOST_SWEPT_SPLIT = 512 };

const char bench_settings_help[] =
    "  --instance all|auto|GLOB   every applicable instance (default), the library's choice, or "
    "by\n"
    "                             name\n"
    "  --split-k N,...|all        force the split of long sums; 0 is each instance's own choice,\n"
    "                             and all adds the powers of two to that\n"
    "  --workspace-limit BYTES    the most workspace that a plan may use\n"
    "  --beside N                 time, and check the bits, while another stream holds N compute "
    "units\n"
    "  --no-verify, --no-time     leave out a step\n"
    "  --init zeros|ones|integers|uniform|normal, --seed N   the input data (normal, 1)\n"
    "  --offset N                 move every operand N elements off its aligned address\n"
    "  --guard BYTES              the bands around each operand (4096); use 0 under a sanitizer\n"
    "  --inputs DIR               read NAME.npy for each input found there\n"
    "  --dump DIR                 write every operand as NAME.npy, the reference as NAME.ref.npy\n"
    "  --print                    print small tensors\n"
    "  --explain                  say why each instance refuses, and why one was chosen\n"
    "  --csv FILE                 write a row for each problem and instance\n";

bench_settings bench_default_settings(void) {
    return (bench_settings){
        .instances = "all",
        .verifies = true,
        .times = true,
        .init = BENCH_NORMAL,
        .seed = 1,
        .guard_bytes = 4096,
        .workspace_limit = -1,
        .split_count = 1,
    };
}

void bench_sweep_all_splits(bench_settings *settings) {
    settings->split_count = 0;
    for (int64_t split = 0; split <= MOST_SWEPT_SPLIT; split += split > 0 ? split : 1) {
        settings->splits[settings->split_count++] = split;
    }
}

static bool take_splits(bench_flags *flags, bench_settings *settings) {
    const char *text = NULL;
    BENCH_TRY(bench_take_text(flags, "--split-k", &text));
    if (text != NULL && strcasecmp(text, "all") == 0) {
        bench_sweep_all_splits(settings);
        return true;
    }
    BENCH_TRY(text == NULL || bench_parse_list("--split-k", text, BENCH_MOST_SPLITS,
                                               settings->splits, &settings->split_count));
    for (int index = 0; index < settings->split_count; index++) {
        if (settings->splits[index] < 0 || settings->splits[index] > INT32_MAX) {
            return bench_fail("--split-k has %" PRId64 "; use 0 to %d", settings->splits[index],
                              INT32_MAX);
        }
    }
    return true;
}

static bool take_beside(bench_flags *flags, bench_settings *settings) {
    kiln_device_info device = {.size = sizeof device};
    BENCH_TRY(bench_take_integer(flags, "--beside", 0, INT32_MAX, &settings->beside_units));
    if (settings->beside_units == 0) {
        return true;
    }
    BENCH_TRY(bench_ok(kiln_device_get_info(&device)));
    if (strcmp(device.platform, "host") == 0) {
        return bench_fail("--beside needs a GPU: the host platform runs one kernel at a time");
    }
    return settings->beside_units < device.compute_units ||
           bench_fail("--beside is %" PRId64
                      "; leave at least one of the device's %d compute units",
                      settings->beside_units, device.compute_units);
}

bool bench_take_settings(bench_flags *flags, bench_settings *settings) {
    int init = (int)settings->init;
    settings->verifies &= !bench_take_switch(flags, "--no-verify");
    settings->times &= !bench_take_switch(flags, "--no-time");
    settings->prints |= bench_take_switch(flags, "--print");
    settings->explains |= bench_take_switch(flags, "--explain");
    BENCH_TRY(bench_take_choice(flags, "--init", "zeros|ones|integers|uniform|normal", &init));
    settings->init = (bench_init)init;
    return bench_take_text(flags, "--instance", &settings->instances) &&
           take_splits(flags, settings) && take_beside(flags, settings) &&
           bench_take_integer(flags, "--seed", 0, INT64_MAX, &settings->seed) &&
           bench_take_integer(flags, "--offset", 0, 1 << 20, &settings->offset) &&
           bench_take_integer(flags, "--guard", 0, 1 << 24, &settings->guard_bytes) &&
           bench_take_integer(flags, "--workspace-limit", 0, INT64_MAX,
                              &settings->workspace_limit) &&
           bench_take_text(flags, "--inputs", &settings->inputs_folder) &&
           bench_take_text(flags, "--dump", &settings->dump_folder);
}

kiln_plan_options bench_plan_options(const bench_settings *settings, const bench_problem *problem,
                                     const char *instance, int64_t split) {
    kiln_plan_options options = {
        .size = sizeof options, .instance = instance, .split = (int32_t)split};
    if (settings->workspace_limit >= 0) {
        options.workspace_limit =
            settings->workspace_limit > 0 ? (size_t)settings->workspace_limit : KILN_NO_WORKSPACE;
    }
    int64_t low_bits = ALLOCATION_ALIGNMENT;
    for (int index = 0; index < problem->operand_count; index++) {
        low_bits |=
            settings->offset * (int64_t)kiln_dtype_size(problem->operands[index].tensor.dtype);
    }
    options.alignment = settings->offset != 0 ? (int32_t)(low_bits & -low_bits) : 0;
    return options;
}
