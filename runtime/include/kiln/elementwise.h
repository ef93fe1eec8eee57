/* A function of the catalog, applied to every element. docs/elementwise.md has the exact semantics
 * and limits, and kiln/function.h lists each function's inputs, scalars and outputs. */
#ifndef KILN_ELEMENTWISE_H
#define KILN_ELEMENTWISE_H

#include <kiln/function.h>
#include <kiln/plan.h>
#include <kiln/tensor.h>

/* Operands are in the order of the function's definition. All have the same rank, 1 to 6, and the
 * same lengths; each has its own strides and floating type. A stride of 0 broadcasts an input.
 * Arithmetic is in f32, or in f64 if any operand is, and each output is rounded once. */
typedef struct kiln_elementwise_desc {
    size_t size;
    const char *function;
    const kiln_tensor *inputs;
    size_t input_count;
    const kiln_tensor *outputs;
    size_t output_count;
} kiln_elementwise_desc;

/* The arrays are in host memory and are read before the run returns. */
typedef struct kiln_elementwise_buffers {
    size_t size;
    /* Device pointers, as many as the plan has tensors. An output may be an input with the same
     * strides and element size, and may overlap nothing else. */
    const void *const *inputs;
    void *const *outputs;
    /* Optional, in any order. A scalar that is not here has its default from the catalog. */
    const kiln_scalar *scalars;
    size_t scalar_count;
} kiln_elementwise_buffers;

KILN_API const kiln_operation *kiln_elementwise_operation(void);

/* `options` may be NULL. The plan keeps no pointer into `desc`. */
KILN_API kiln_status kiln_elementwise_plan(const kiln_elementwise_desc *desc,
                                           const kiln_plan_options *options, kiln_plan **plan);

/* Enqueues the work and returns. It allocates nothing and can be captured in a graph, which then
 * keeps these scalars. No plan needs workspace, so it may be NULL and 0. */
KILN_API kiln_status kiln_elementwise_run(const kiln_plan *plan,
                                          const kiln_elementwise_buffers *buffers, void *workspace,
                                          size_t workspace_bytes, kiln_stream stream);

#endif
