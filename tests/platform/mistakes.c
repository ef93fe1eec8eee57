/* The model of Hopper shows the mistakes that a GPU may let pass: as an error, or in the results.
 */
#include "run.h"

#include <math.h>

extern const kiln_kernel erring_kernel;

enum { SIDE = 64, ONE = 0x3c00 };

static float results[2];

static kiln_status make(mistake made) {
    static _Alignas(KILN_MAP_ALIGNMENT) uint16_t ones[SIDE * SIDE];
    for (int index = 0; index < SIDE * SIDE; index++) {
        ones[index] = ONE;
    }
    const kiln_map_layout layout = lay_matrix_out(SIDE, 2 * SIDE, SIDE, false);
    const kiln_grid pair = {.x = 2};
    mistake_args args = {.made = made, .results = results};
    CHECK_OK(kiln_platform_encode_map(&layout, ones, &args.map));
    return run(&erring_kernel, pair, pair, &args);
}

int main(void) {
    static const struct {
        mistake made;
        const char *words;
    } errors[] = {
        {EXPECTS_TOO_MUCH, "(phase 0 lacks 0 arrivals, 128 bytes)"},
        {EXPECTS_TOO_LITTLE, "more bytes than its phase expects"},
        {FORGETS_TO_CREATE, "has not been created"},
        {MISALIGNS_THE_LOAD, "not a multiple of 128"},
        {TAKES_TOO_MANY_REGISTERS, "wait for registers"},
        {MISCOUNTS_A_GROUP, "threads 0-127 of block 1,0,0 wait for numbered barrier 1"},
        {VISITS_TOO_SOON, "may not have started"},
        {VISITS_TOO_LATE, "which has ended"},
    };
    for (size_t index = 0; index < sizeof errors / sizeof *errors; index++) {
        CHECK_FAILS(make(errors[index].made), KILN_DEVICE_ERROR, errors[index].words);
    }
    CHECK(make(NO_MISTAKE) == KILN_OK && results[0] == 1 && results[1] == 16);
    CHECK(make(READS_BEFORE_THE_LOAD_LANDS) == KILN_OK && isnan(results[0]));
    CHECK(make(READS_SUMS_IN_FLIGHT) == KILN_OK && results[1] == 0);
    CHECK(make(CHANGES_AN_OPERAND) == KILN_OK && isnan(results[1]));
    CHECK(make(HIDES_AN_OPERAND) == KILN_OK && isnan(results[1]));
    return test_status();
}
