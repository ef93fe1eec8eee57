/* The catalog's functions as operators. */
#include "operators.hpp"

#include <ATen/ops/_foreach_copy.h>
#include <ATen/ops/empty_like.h>

namespace kiln::elementwise {
namespace {

/* Both have the same lengths. */
Results add_relu(const Tensor &a, const Tensor &b) {
    const auto type = c10::promoteTypes(a.scalar_type(), b.scalar_type());
    const Tensor out = at::empty_like(a, a.options().dtype(type));
    UntypedCall call("elementwise", a, Otherwise::error);
    kiln_tensor tensors[3] = {};
    const void *inputs[2] = {};
    void *output = nullptr;
    call.bind(tensors[0], inputs[0], a);
    call.bind(tensors[1], inputs[1], b);
    call.bind(tensors[2], output, out);
    const kiln_elementwise_desc desc = {sizeof desc, "add_relu", tensors, 2, &tensors[2], 1};
    const kiln_elementwise_buffers buffers = {sizeof buffers, inputs, &output};
    call.launch(
        bytes_of(tensors),
        [&](const kiln_plan_options *options, kiln_plan **plan) {
            return kiln_elementwise_plan(&desc, options, plan);
        },
        [&](const kiln_plan *plan, void *workspace, size_t bytes, kiln_stream stream) {
            return kiln_elementwise_run(plan, &buffers, workspace, bytes, stream);
        });
    return {out};
}

/* Many packed tensors in a few launches. Each copy has its tensor's strides. */
Results cast(const Tensors &tensors, at::ScalarType type) {
    Results copies;
    for (const Tensor &tensor : tensors) {
        copies.push_back(at::empty_like(tensor, tensor.options().dtype(type)));
    }
    at::_foreach_copy_(copies, tensors);
    return copies;
}

} // namespace

void register_operators() {
    define("add_relu(Tensor a, Tensor b) -> Tensor", boxed(add_relu));
    define("cast(Tensor[] tensors, ScalarType dtype) -> Tensor[]", boxed(cast));
}

} // namespace kiln::elementwise
