/* The catalog's functions as operators, and changes of layout, which PyTorch makes slowly. */
#include "operators.hpp"

#include <ATen/ops/_foreach_copy.h>
#include <ATen/ops/empty.h>
#include <ATen/ops/empty_like.h>

namespace kiln::elementwise {
namespace {

/* Below this, a copy takes no longer than its launch. */
constexpr int64_t least_elements_to_copy = 1 << 16;

/* All the tensors have the same lengths. */
template <size_t count>
bool apply(const char *function, const Tensor (&given)[count], const Tensor &out,
           Otherwise otherwise) {
    UntypedCall call("elementwise", given[0], otherwise);
    kiln_tensor tensors[count + 1] = {};
    const void *inputs[count] = {};
    void *output = nullptr;
    for (size_t index = 0; index < count; index++) {
        call.bind(tensors[index], inputs[index], given[index]);
    }
    call.bind(tensors[count], output, out);
    const kiln_elementwise_desc desc = {sizeof desc, function, tensors, count, &tensors[count], 1};
    const kiln_elementwise_buffers buffers = {sizeof buffers, inputs, &output};
    return call.launch(
        std::string(function).append(bytes_of(tensors)),
        [&](const kiln_plan_options *options, kiln_plan **plan) {
            return kiln_elementwise_plan(&desc, options, plan);
        },
        [&](const kiln_plan *plan, void *workspace, size_t bytes, kiln_stream stream) {
            return kiln_elementwise_run(plan, &buffers, workspace, bytes, stream);
        });
}

Results add_relu(const Tensor &a, const Tensor &b) {
    const auto type = c10::promoteTypes(a.scalar_type(), b.scalar_type());
    const Tensor out = at::empty_like(a, a.options().dtype(type));
    apply("add_relu", {a, b}, out, Otherwise::error);
    return {out};
}

/* Whether it is a large tensor of channels first that is to have them last, or the other way. */
bool is_transposition(const Tensor &tensor, at::MemoryFormat format) {
    const auto last = format_for(tensor.dim(), true), first = at::MemoryFormat::Contiguous;
    return tensor.numel() >= least_elements_to_copy && (tensor.dim() == 4 || tensor.dim() == 5) &&
           tensor.is_floating_point() && !tensor.is_neg() && (format == first || format == last) &&
           tensor.is_contiguous(format == first ? last : first) && !tensor.is_contiguous(format);
}

bool clones_into_another_layout(Arguments arguments) {
    const Tensor &tensor = arguments[0].toTensor();
    return !arguments[1].isNone() && tensor.device().type() == device_type &&
           tensor.layout() == at::kStrided && !tensor.is_nested() &&
           is_transposition(tensor, arguments[1].toMemoryFormat());
}

Results clone(const Tensor &tensor, at::MemoryFormat format) {
    const Tensor copy = at::empty(tensor.sizes(), tensor.options(), format);
    return apply("copy", {tensor}, copy, Otherwise::pytorch) ? Results{copy} : Results();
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

Tensor packed(const Tensor &tensor, at::MemoryFormat format) {
    const Results copy = is_transposition(tensor, format) ? clone(tensor, format) : Results();
    return copy.empty() ? tensor.contiguous(format) : copy[0];
}

void register_operators() {
    serve("clone", nullptr, boxed(clone), clones_into_another_layout);
    define("add_relu(Tensor a, Tensor b) -> Tensor", boxed(add_relu));
    define("cast(Tensor[] tensors, ScalarType dtype) -> Tensor[]", boxed(cast));
}

} // namespace kiln::elementwise
