/* Hopper's im2col cuts a dilated layer into zones, each without the taps that meet only padding. */
#include "tests/support/check.h"

#include <math.h>

/* These take turns or not, pair up, split, and fuse. */
#define SOME "--dtype bf16 --instance *_hopper_im2col_bf16_*k128_p128*"
#define TF32 "--dtype f32 --math tf32 --instance *_hopper_im2col_f32_tf32_k64*"

/* Its last zones are short. */
#define IMAGES "--layout nhwc --shape 2,128,19,23 --filters 128 --window 3,3"

typedef struct layer {
    const char *flags;
    const char *dilated, *plain; /* two windows that give the same lengths */
} layer;

static const char DILATED[] = "--dilation 12,14 --pad 12,14";
static const char PLAIN[] = "--pad 1,1";

static void keep_least(const bench_trial *trial, const bench_result *result, void *context) {
    (void)trial;
    *(double *)context = fmin(*(double *)context, result->info.estimated_microseconds);
}

static double estimate(const char *verb, const char *flags, const char *window) {
    double least = INFINITY;
    const bench_hooks hooks = {.after_verifying = keep_least, .context = &least};
    check_line(&hooks, "%s --init integers %s %s", verb, flags, window);
    return least;
}

/* Padding is slow, so only a plan that leaves taps out is quicker than the undilated layer's. A
 * real device has too many units for these small layers to show that. */
static void test_layer(const char *verb, layer own) {
    const double dilated = estimate(verb, own.flags, own.dilated);
    if (!is_host_platform()) {
        return;
    }
    const double plain = estimate(verb, own.flags, own.plain);
    CHECK_THAT(dilated < 0.97 * plain, "%s %s is estimated at %g us, and %g without a dilation",
               verb, own.flags, dilated, plain);
}

int main(void) {
    static const layer layers[] = {
        {SOME " " IMAGES, DILATED, PLAIN},
        {SOME " " IMAGES " --accumulate --split-k 2", DILATED, PLAIN},
        {TF32 " --layout nhwc --shape 6,64,19,23 --filters 64 --window 3,3", DILATED, PLAIN},
        /* Zones with no tap, beside an axis that has a stride. */
        {SOME " --layout nhwc --shape 8,128,12,16 --filters 128 --window 3,3 --stride 1,2",
         "--dilation 30,1 --pad 45,1 --pad-end 40,1", "--pad 14,1 --pad-end 13,1"},
        {SOME " --layout ndhwc --shape 4,128,6,6,8 --filters 128 --groups 2 --window 3,3,3",
         "--dilation 4,4,5 --pad 4,4,5", "--pad 1,1,1"},
    };
    kiln_device_info device = {.size = sizeof device};
    if (kiln_device_get_info(&device) != KILN_OK || strcmp(device.target, "sm_90") != 0) {
        return TEST_SKIPPED;
    }
    for (size_t index = 0; index < sizeof layers / sizeof *layers; index++) {
        test_layer("conv-fwd", layers[index]);
        test_layer("conv-bwd-data", layers[index]);
    }
    test_layer("conv-fwd", (layer){SOME " " IMAGES " --statistics", DILATED, PLAIN});
    test_layer("conv-bwd-data", (layer){SOME " " IMAGES " --after mask_sums --per-channel "
                                             "scale,shift,center --channel-sum total,moment",
                                        DILATED, PLAIN});
    return test_status();
}
