/* Elementwise problems as child plans of any operation. core/child.h has the contract. All views of
 * one child have the same lengths, of rank 1 to 6, and each its own floating type and strides. */
#ifndef KILN_ELEMENTWISE_CHILD_H
#define KILN_ELEMENTWISE_CHILD_H

#include "core/child.h"

/* `views` has the function's inputs and then its outputs. Its scalars start at this index in the
 * parent's. */
bool kiln_add_function(const kiln_request *request, kiln_schedule *schedule,
                       const kiln_function *function, const kiln_view *views, int first_scalar);

/* With any change of layout or type. */
bool kiln_add_copy(const kiln_request *request, kiln_schedule *schedule, const kiln_view *from,
                   const kiln_view *to);

/* A copy to a place in the workspace whose rows, along its fastest axis, lie `padded_length` apart.
 * It also writes zeros after each. Few builds have an instance for it, and that takes few layouts,
 * so ask first. */
bool kiln_has_padding_copy(const kiln_request *request, const kiln_view *from, const kiln_view *to,
                           int64_t padded_length);
bool kiln_add_padding_copy(const kiln_request *request, kiln_schedule *schedule,
                           const kiln_view *from, const kiln_view *to, int64_t padded_length);

bool kiln_add_zeros(const kiln_request *request, kiln_schedule *schedule, const kiln_view *to);

#endif
