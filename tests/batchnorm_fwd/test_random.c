#include "tests/support/batchnorm.h"

int main(void) {
    static const char *const variants[] = {"",
                                           "--no-running-stats",
                                           "--across-devices",
                                           "--momentum 1 --no-saved-stats",
                                           "--momentum 0",
                                           NULL};
    check_random_problems("batchnorm-fwd", 100, variants);
    check_line(NULL, "batchnorm-fwd --shape 40,24 --strides x=32,1 --strides y=48,1");
    check_line(NULL, "batchnorm-fwd --shape 900,16 --workspace-limit 0 --strides running_var=-2");
    return test_status();
}
