/* Small integers have exact sums, so every applicable instance must match bit for bit. Tile edges
 * are in each template's own tests. */
#include "tests/support/check.h"

static const char *const problems[] = {
    /* Pads larger than the window, at either end and on every axis. */
    "--layout nwc --shape 2,8,5 --filters 8 --window 2 --pad 7 --pad-end 4",
    "--layout nhwc --shape 1,8,3,2 --filters 16 --window 3,3 --pad 4,0 --pad-end 0,5",
    "--layout ndhwc --shape 1,8,1,2,1 --filters 8 --window 2,1,2 --pad 3,2,1",
    /* Windows that never meet x. */
    "--layout nwc --shape 2,8,1 --filters 8 --window 1 --stride 3 --pad 2",
    "--layout nwc --shape 2,8,2 --filters 8 --window 2 --dilation 9 --pad 4",
    /* Strides larger than the window, with inputs left over at the end. */
    "--layout nhwc --shape 2,16,12,11 --filters 8 --window 2,1 --stride 3,4",
    "--layout ndhwc --shape 1,8,7,6,9 --filters 8 --window 1,2,3 --stride 2,5,4 --pad 0,1,1",
    /* Patches, whose taps become channels. */
    "--layout nhwc --shape 2,2,8,12 --filters 8 --window 4,4 --stride 4,4",
    "--layout nchw --shape 2,3,8,16 --filters 8 --window 4,8 --stride 4,8 --accumulate",
    /* Windows that are long, or as large as x. */
    "--layout nwc --shape 1,8,70 --filters 8 --window 33 --dilation 2 --pad 9",
    "--layout nhwc --shape 3,8,4,5 --filters 8 --window 4,5",
    /* Channels that fill no vector. */
    "--layout nhwc --shape 2,1,6,7 --filters 1 --window 3,3 --pad 1,1",
    "--layout nhwc --shape 2,3,9,8 --filters 10 --window 3,3 --stride 2,2 --pad 1,1",
    "--layout nhwc --shape 1,17,4,5 --filters 9 --window 1,2 --accumulate",
    "--layout nhwc --shape 1,6,5,5 --filters 9 --groups 3 --window 3,3",
    /* Depthwise, with and without a channel multiplier. */
    "--layout nhwc --shape 2,5,6,5 --filters 5 --groups 5 --window 3,3 --pad 1,1",
    "--layout nwc --shape 2,4,19 --filters 12 --groups 4 --window 5 --pad 4 --pad-end 0",
    /* Channels-first, also with more channels and pixels than one tile of a copy has. */
    "--layout nchw --shape 2,8,5,7 --filters 16 --window 3,3 --pad 1,1",
    "--layout ncw --shape 2,67,37 --filters 3 --window 1 --type dw=f32",
    "--layout ncdhw --shape 1,3,3,4,5 --filters 8 --window 2,3,3 --pad 0,1,1 --accumulate",
    /* Copies of a few samples at a time, with a shorter last piece. */
    "--layout ncw --shape 7,8,130 --filters 8 --window 2 --workspace-limit 19000",
    "--layout ncw --shape 7,5,130 --filters 7 --window 2 --workspace-limit 19000 --accumulate",
    /* Mixed layouts, slices of wider tensors, and a dy that is broadcast. */
    "--layout nhwc --shape 2,8,3,4 --filters 8 --window 2,2 --strides dy=48,6,3,1",
    "--layout nhwc --shape 2,8,3,4 --filters 8 --window 2,2 --strides dw=32,4,1,2",
    "--layout nwc --shape 2,8,6 --filters 8 --window 2 --strides x=160,1,24 --strides dy=88,1,16",
    "--layout nwc --shape 2,8,6 --filters 8 --window 2 --strides dy=0,1,0",
    /* More parts than there are positions. */
    "--layout nwc --shape 1,8,9 --filters 8 --window 3 --split-k 1,2,13",
};

int main(void) {
    static const char *const dtypes[] = {"f16", "bf16", "f32"};
    for (size_t index = 0; index < sizeof problems / sizeof *problems; index++) {
        /* The 16-bit types share their index arithmetic, and take turns. */
        check_line(NULL, "conv-bwd-weight --init integers --dtype %s %s", dtypes[index % 2],
                   problems[index]);
        check_line(NULL, "conv-bwd-weight --init integers --dtype %s %s", dtypes[2],
                   problems[index]);
    }
    return test_status();
}
