/* Hopper's im2col cuts a dilated layer into zones, each without the taps that meet only padding. */
#include "tests/support/check.h"

#include <math.h>

/* These take turns or not, pair up, split, and fuse. */
static const char INSTANCES[] = "*_hopper_im2col_bf16_*k128_p128*";

static void keep_least(const bench_trial *trial, const bench_result *result, void *context) {
    (void)trial;
    *(double *)context = fmin(*(double *)context, result->info.estimated_microseconds);
}

static double check_and_estimate(const char *verb, const char *layer) {
    double least = INFINITY;
    const bench_hooks hooks = {.after_verifying = keep_least, .context = &least};
    check_line(&hooks, "%s --dtype bf16 --init integers --instance %s %s", verb, INSTANCES, layer);
    return least;
}

/* Only a plan that leaves taps out can be that much quicker than the undilated layer's. */
static void test_spares_padding(const char *verb) {
    static const char layer[] = "--layout nwc --shape 8,256,63 --filters 128 --window 7";
    char line[BENCH_LINE_BYTES] = "";
    append(line, "%s --pad 3", layer);
    const double undilated = check_and_estimate(verb, line);
    line[0] = '\0';
    append(line, "%s --pad 120 --dilation 40", layer);
    const double dilated = check_and_estimate(verb, line);
    CHECK_THAT(dilated < 0.9 * undilated, "%s is estimated at %g us, and %g without a dilation",
               verb, dilated, undilated);
}

int main(void) {
    static const char *const verbs[] = {"conv-fwd", "conv-bwd-data"};
    static const char *const layers[] = {
        /* The last zone is short. */
        "--layout nhwc --shape 3,64,19,23 --filters 64 --window 3,3 --dilation 11,9 --pad 11,9",
        /* Zones with no tap, beside an axis that has a stride. */
        "--layout nhwc --shape 4,64,12,9 --filters 64 --window 3,3 --dilation 30,1 --stride 1,2 "
        "--pad 45,1 --pad-end 40,1",
        "--layout ndhwc --shape 2,64,6,7,8 --filters 64 --groups 2 --window 3,3,2 "
        "--dilation 4,4,5 --pad 4,4,5",
    };
    kiln_device_info device = {.size = sizeof device};
    if (kiln_device_get_info(&device) != KILN_OK || strcmp(device.target, "sm_90") != 0) {
        return TEST_SKIPPED;
    }
    for (int way = 0; way < 2; way++) {
        test_spares_padding(verbs[way]);
        for (size_t index = 0; index < sizeof layers / sizeof *layers; index++) {
            check_line(NULL, "%s --dtype bf16 --init integers --instance %s %s", verbs[way],
                       INSTANCES, layers[index]);
        }
    }
    check_line(NULL, "conv-fwd --dtype bf16 --statistics --instance %s %s", INSTANCES, layers[0]);
    check_line(NULL, "conv-bwd-data --dtype bf16 --after add --instance %s %s", INSTANCES,
               layers[0]);
    return test_status();
}
