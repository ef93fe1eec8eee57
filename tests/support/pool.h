/* Random pooling problems, for the tests of both directions. */
#ifndef TESTS_SUPPORT_POOL_H
#define TESTS_SUPPORT_POOL_H

#include "tests/support/check.h"

#define PICK(random, choices)                                                                      \
    (choices)[random_between(random, 0, sizeof(choices) / sizeof *(choices) - 1)]

static inline bool is_chance(test_random *random, int one_in) {
    return random_between(random, 1, one_in) == 1;
}

/* Appends a shape, a window and perhaps strides for the first `count` operands: x and those with
 * y's shape, under these names. */
void append_pool_geometry(char *line, test_random *random, const char *const *operands, int count);

#endif
