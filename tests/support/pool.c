#include "tests/support/pool.h"

#include <kiln/pool.h>

/* Half of the problems have a window from real networks, for the tuned instances' sake. */
static void draw_geometry(test_random *random, kiln_tensor *x, kiln_pool_window *window) {
    static const int64_t usual[][3] = {{2, 2, 0}, {3, 2, 1}, {3, 2, 0}, {3, 1, 1}, {4, 4, 0}};
    static const int64_t channels[] = {1, 3, 4, 8, 16};
    const int64_t *kind = is_chance(random, 2) ? PICK(random, usual) : NULL;
    const int axes = (int)random_between(random, 1, 3);
    *x = (kiln_tensor){
        KILN_F32, axes + 2, {random_between(random, 1, 3), PICK(random, channels)}, {0}};
    *window =
        (kiln_pool_window){.rounding = is_chance(random, 3) ? KILN_POOL_CEIL : KILN_POOL_FLOOR};
    for (int axis = 0; axis < axes; axis++) {
        const bool is_usual = kind != NULL && !is_chance(random, 8);
        const int64_t length = is_usual && axis == axes - 1 && is_chance(random, 2)
                                   ? 8 * random_between(random, 1, 2)
                                   : random_between(random, 1, 27 / axes);
        const int64_t taps = is_chance(random, 4) ? length : random_between(random, 1, 5);
        x->lengths[axis + 2] = length;
        window->lengths[axis] = is_usual ? kind[0] : taps;
        window->strides[axis] = is_usual ? kind[1] : random_between(random, 1, 3);
        window->dilations[axis] =
            !is_usual && is_chance(random, 4) ? random_between(random, 2, 3) : 1;
        const bool is_padded = !is_usual && is_chance(random, 2);
        window->pads_begin[axis] = is_usual ? kind[2] : is_padded * random_between(random, 0, 3);
        window->pads_end[axis] = is_usual ? kind[2] : is_padded * random_between(random, 0, 3);
    }
}

void append_pool_geometry(char *line, test_random *random, const char *const *operands, int count) {
    kiln_tensor x;
    kiln_pool_window window;
    int64_t outputs[KILN_MAX_RANK];
    do {
        draw_geometry(random, &x, &window);
    } while (kiln_pool_output_lengths(&x, &window, outputs) != KILN_OK);
    append_list(line, "--shape ", x.lengths, x.rank);
    append_list(line, "--window ", window.lengths, x.rank - 2);
    append_list(line, "--stride ", window.strides, x.rank - 2);
    append_list(line, "--dilation ", window.dilations, x.rank - 2);
    append_list(line, "--pad ", window.pads_begin, x.rank - 2);
    append_list(line, "--pad-end ", window.pads_end, x.rank - 2);
    append(line, "%s", window.rounding == KILN_POOL_CEIL ? " --ceil" : "");
    for (int operand = 0; operand < count; operand++) {
        if (is_chance(random, 6)) {
            append_random_strides(line, random, operands[operand],
                                  operand == 0 ? x.lengths : outputs, x.rank);
        }
    }
}
