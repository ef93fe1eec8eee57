#include "elementwise/child.h"

#include "core/choose.h"
#include "elementwise/problem.h"

#include <string.h>

bool kiln_add_function(const kiln_request *request, kiln_schedule *schedule,
                       const kiln_function *function, const kiln_view *views, int first_scalar) {
    kiln_tensor tensors[KILN_EW_OPERANDS];
    kiln_place places[KILN_EW_OPERANDS];
    for (size_t index = 0; index < function->input_count + function->output_count; index++) {
        tensors[index] = views[index].tensor;
        places[index] = views[index].place;
    }
    kiln_elementwise_problem problem = {0};
    return kiln_elementwise_describe(&problem, function, tensors,
                                     tensors + function->input_count) == KILN_OK &&
           kiln_add_child(request, schedule, &problem.common, places, first_scalar);
}

bool kiln_add_copy(const kiln_request *request, kiln_schedule *schedule, const kiln_view *from,
                   const kiln_view *to) {
    const kiln_view views[] = {*from, *to};
    return kiln_add_function(request, schedule, &kiln_defined_function_copy, views, 0);
}

static bool describe_padding(kiln_elementwise_problem *problem, const kiln_view *from,
                             const kiln_view *to, int64_t padded_length) {
    if (kiln_elementwise_describe(problem, &kiln_defined_function_copy, &from->tensor,
                                  &to->tensor) != KILN_OK) {
        return false;
    }
    problem->common.needs = KILN_EW_PADS;
    problem->padded_length = padded_length;
    return true;
}

bool kiln_has_padding_copy(const kiln_request *request, const kiln_view *from, const kiln_view *to,
                           int64_t padded_length) {
    kiln_elementwise_problem problem = {0};
    const kiln_request asked = {.problem = &problem.common,
                                .device = request->device,
                                .alignment = KILN_WORKSPACE_ALIGNMENT,
                                .time_to_beat = INFINITY};
    kiln_schedule unused;
    return describe_padding(&problem, from, to, padded_length) &&
           kiln_choose_cheapest(&asked, &unused);
}

bool kiln_add_padding_copy(const kiln_request *request, kiln_schedule *schedule,
                           const kiln_view *from, const kiln_view *to, int64_t padded_length) {
    kiln_elementwise_problem problem = {0};
    const kiln_place places[] = {from->place, to->place};
    return describe_padding(&problem, from, to, padded_length) &&
           kiln_add_child(request, schedule, &problem.common, places, 0);
}

bool kiln_add_zeros(const kiln_request *request, kiln_schedule *schedule, const kiln_view *to) {
    /* The function ignores its input, so any one element will do. */
    kiln_view views[] = {*to, *to};
    memset(views[0].tensor.strides, 0, sizeof views[0].tensor.strides);
    return kiln_add_function(request, schedule, &kiln_defined_function_zeros_like, views, 0);
}
