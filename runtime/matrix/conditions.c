/* What the matrix engine asks of a problem, in any direction. */
#include "core/arithmetic.h"
#include "matrix/schedule.h"

bool kiln_matrix_check_math(const kiln_request *request, const kiln_matrix_tuning *tuning,
                            bool allows_tf32) {
    return tuning->core != KILN_MATRIX_TF32 || allows_tf32 ||
           kiln_refuse(request, "it rounds to TF32, and the problem's math is exact");
}

int64_t kiln_channel_vector(const kiln_conv_strides *strides, const int64_t lengths[KILN_CONV_AXES],
                            int64_t outer_length, int64_t channels) {
    int64_t bits = channels | (outer_length > 1 ? strides->outer : 0);
    for (int axis = 0; axis < KILN_CONV_AXES; axis++) {
        bits |= lengths[axis] > 1 ? strides->space[axis] : 0;
    }
    return strides->channel == 1 ? kiln_common_vector(bits) : 1;
}

int64_t kiln_pixel_vector(const kiln_conv_strides *strides, const int64_t lengths[KILN_CONV_AXES],
                          int64_t outer_length, int64_t channels) {
    int64_t bits = (outer_length > 1 ? strides->outer : 0) | (channels > 1 ? strides->channel : 0);
    int64_t run = 1;
    bool is_contiguous = true;
    for (int axis = KILN_CONV_WIDTH; axis >= 0; axis--) {
        if (lengths[axis] > 1) {
            is_contiguous &= strides->space[axis] == run;
            run *= is_contiguous ? lengths[axis] : 1;
            bits |= is_contiguous ? 0 : strides->space[axis];
        }
    }
    return kiln_common_vector(bits | run);
}

bool kiln_matrix_check_vector(const kiln_request *request, kiln_schedule *schedule, int operand,
                              const char *axis, int64_t longest, int32_t vector) {
    const kiln_operand *own = &request->problem->operands[operand];
    const int32_t bytes = vector * (int32_t)kiln_dtype_size(own->tensor.dtype);
    if (longest < vector) {
        return kiln_refuse(request, "%s of %s are not whole, aligned vectors of %d", axis,
                           own->name, vector);
    }
    if (vector > 1 && kiln_operand_alignment(request, operand) < bytes) {
        return kiln_refuse(request, "it needs %s aligned to %d bytes", own->name, bytes);
    }
    schedule->alignments[operand] = bytes;
    return true;
}

bool kiln_matrix_place_fields(const kiln_request *request, kiln_window_axis axes[KILN_CONV_AXES],
                              uint32_t *guards) {
    int next = 0;
    *guards = KILN_PLACE_EXISTS | KILN_DEPTH_EXISTS;
    for (int index = 0; index < KILN_CONV_AXES; index++) {
        kiln_window_axis *axis = &axes[index];
        if (axis->low_unit == 0) {
            continue;
        }
        const int bits = 32 - __builtin_clz((uint32_t)axis->taps);
        if (next + 2 * (bits + 1) > 30) {
            return kiln_refuse(request, "the window is too large along the axes with padding");
        }
        axis->guard = UINT32_C(1) << bits;
        axis->low_unit = UINT32_C(1) << next;
        axis->high_unit = axis->low_unit << (bits + 1);
        *guards |= axis->guard * (axis->low_unit | axis->high_unit);
        next += 2 * (bits + 1);
    }
    return true;
}
