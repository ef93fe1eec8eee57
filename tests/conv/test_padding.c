/* Channels that fill no vector are padded in the workspace, which starts as NaN. On AMD the copy of
 * a channels-last operand writes the zeros too. */
#include "tests/support/check.h"

#include <kiln/device.h>

static void count_padding_copies(const bench_trial *trial, const bench_result *result,
                                 void *context) {
    (void)trial;
    *(int *)context += strstr(result->info.reason, "copy by elementwise_pad_") != NULL;
}

static void test_layer(const char *verb, const char *layer, bool pads_itself) {
    int copies = 0;
    const bench_hooks hooks = {.after_verifying = count_padding_copies, .context = &copies};
    check_line(&hooks, "%s --init integers --instance *_gemm_*_k64_* %s", verb, layer);
    CHECK_THAT((copies > 0) == pads_itself, "%d padding copies for %s %s", copies, verb, layer);
}

int main(void) {
    static const char *const verbs[] = {"conv-fwd", "conv-bwd-data", "conv-bwd-weight"};
    static const char *const layers[] = {
        "f16 --shape 2,1,9,7 --filters 1 --window 3,3",
        "f16 --shape 1,3,1,1 --filters 5 --window 1,1", /* under one vector in all */
        "f16 --shape 2,11,9,7 --filters 3 --window 2,1 --offset 1",
        "f16 --shape 2,18,5,7 --filters 22 --groups 2 --window 2,1",
        "f16 --shape 1,5,29,19 --filters 7 --window 3,1 --workspace-limit 9000", /* in sections */
        "f32 --shape 3,3,9,7 --filters 6 --window 2,1",
    };
    kiln_device_info device = {.size = sizeof device};
    CHECK_OK(kiln_device_get_info(&device));
    const bool is_amd = strncmp(device.target, "gfx", 3) == 0;
    for (size_t index = 0; index < 3 * sizeof layers / sizeof *layers; index++) {
        char layer[BENCH_LINE_BYTES] = "";
        append(layer, "--layout nhwc --dtype %s", layers[index / 3]);
        test_layer(verbs[index % 3], layer, is_amd);
    }
    test_layer(
        verbs[0],
        "--dtype f16 --layout nhwc --shape 2,3,5,7 --filters 8 --window 2,1 --strides x=175,1,35,5",
        is_amd); /* a slice */
    /* Here zeros come first, in whole vectors, and the copy overwrites some. */
    for (int verb = 0; verb < 3; verb++) {
        test_layer(verbs[verb], "--dtype f16 --shape 2,11,9,7 --filters 3 --window 2,1", false);
    }
    return test_status();
}
