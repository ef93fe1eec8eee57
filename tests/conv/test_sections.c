/* A sample whose copies do not fit in the workspace is taken a few rows at a time. */
#include "tests/support/check.h"

enum { LIMIT = 9000 }; /* the copies of each sample below are larger */

/* Only a plan that copies has a child that does. */
static void count_copying(const bench_trial *trial, const bench_result *result, void *context) {
    (void)trial;
    *(int *)context += strstr(result->info.reason, "copy by") != NULL;
    CHECK(result->info.workspace_bytes <= LIMIT);
}

static void test_layer(const char *verb, const char *layer) {
    int copying = 0;
    const bench_hooks hooks = {.after_verifying = count_copying, .context = &copying};
    check_line(&hooks, "%s --dtype f16 --init integers --workspace-limit %d --instance *_gemm_* %s",
               verb, LIMIT, layer);
    CHECK_THAT(copying > 0, "no instance was given copies of %s %s", verb, layer);
}

int main(void) {
    static const char *const verbs[] = {"conv-fwd", "conv-bwd-data", "conv-bwd-weight"};
    static const char *const layers[] = {
        "--shape 2,8,23,17 --filters 8 --window 3,2 --pad 1,0",
        "--shape 1,5,29,19 --filters 7 --window 3,1 --stride 2,1 --dilation 2,1 --accumulate",
        /* Rows that no window meets, between the windows and after the last. */
        "--shape 1,8,38,17 --filters 8 --window 2,1 --stride 5,1",
        /* Many sections that are alike, and share a schedule. */
        "--shape 2,8,171,9 --filters 8 --window 3,1 --stride 2,1 --pad 1,0",
    };
    for (int index = 0; index < 12; index++) {
        test_layer(verbs[index % 3], layers[index / 3]);
    }
    /* Sections that lie wholly in the padding. */
    test_layer(verbs[0], "--shape 1,8,4,17 --filters 8 --window 2,1 --pad 1,0 --pad-end 70,0");
    return test_status();
}
