#include "elementwise/child.h"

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

bool kiln_add_named_function(const kiln_request *request, kiln_schedule *schedule, const char *name,
                             const kiln_view *views, size_t view_count) {
    for (const kiln_function *const *each = kiln_defined_functions; *each != NULL; each++) {
        const kiln_function *function = *each;
        if (strcmp(function->name, name) == 0 && function->scalar_count == 0 &&
            function->input_count + function->output_count == view_count) {
            return kiln_add_function(request, schedule, function, views, 0);
        }
    }
    return kiln_refuse(request, "it needs the function %s, as Kiln's own catalog has it", name);
}

bool kiln_add_copy(const kiln_request *request, kiln_schedule *schedule, const kiln_view *from,
                   const kiln_view *to) {
    const kiln_view views[] = {*from, *to};
    return kiln_add_named_function(request, schedule, "copy", views, 2);
}

bool kiln_add_zeros(const kiln_request *request, kiln_schedule *schedule, const kiln_view *to) {
    /* The function ignores its input, so any one element will do. */
    kiln_view views[] = {*to, *to};
    memset(views[0].tensor.strides, 0, sizeof views[0].tensor.strides);
    return kiln_add_named_function(request, schedule, "zeros_like", views, 2);
}
