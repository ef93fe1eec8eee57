#ifndef KILN_REFERENCE_ELEMENTWISE_H
#define KILN_REFERENCE_ELEMENTWISE_H

#include <kiln/elementwise.h>
#include <kiln/reference/base.h>

/* Interprets the steps of `function`, which is the one that `desc` names, in double. */
KILN_API kiln_status kiln_reference_elementwise(const kiln_function *function,
                                                const kiln_elementwise_desc *desc,
                                                const kiln_elementwise_buffers *buffers);

#endif
