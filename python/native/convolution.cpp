/* Convolution: PyTorch's operator and its backward pass, and Kiln's own, which add a fusion.
 * Transposing one exchanges the forward pass with the data gradient, and x with dy in the weight
 * gradient. */
#include "fusion.hpp"
#include "operators.hpp"

#include <ATen/Context.h>
#include <ATen/native/ConvUtils.h>
#include <ATen/ops/convolution_backward.h>
#include <ATen/ops/empty.h>

namespace kiln::convolution {
namespace {

using elementwise::packed;

/* The last arguments of both of PyTorch's operators. */
struct Geometry {
    const Lengths &strides, &pads, &dilations;
    bool transposed;
    const Lengths &output_pads;
    int64_t groups;
};

/* A convolution, as PyTorch would do it, or the reason why Kiln will not. */
struct Layer {
    int64_t strides[KILN_CONV_MAX_AXES] = {}, dilations[KILN_CONV_MAX_AXES] = {};
    int64_t pads[KILN_CONV_MAX_AXES] = {}, output_pads[KILN_CONV_MAX_AXES] = {};
    int64_t groups = 0;
    at::MemoryFormat format = at::MemoryFormat::Contiguous;
    Otherwise otherwise = Otherwise::pytorch;
    const char *fault = nullptr;
};

/* This makes PyTorch's own checks, and asks which layout its choice of kernel would write. */
std::optional<at::MemoryFormat> format_of(const Tensor &x, const Tensor &w, const Tensor &bias,
                                          const Geometry &geometry) {
    const auto symbolic = [](const Lengths &values) { return c10::fromIntArrayRefSlow(values); };
    try {
        const auto backend = at::native::select_conv_backend(
            x, w, bias, symbolic(geometry.strides), symbolic(geometry.pads),
            symbolic(geometry.dilations), geometry.transposed, symbolic(geometry.output_pads),
            geometry.groups, std::nullopt);
        return x.dim() == 3 ? at::MemoryFormat::Contiguous
                            : at::native::_determine_backend_memory_format(x, w, backend);
    } catch (const c10::Error &) {
        return std::nullopt;
    }
}

Layer layer_of(const Tensor &x, const Tensor &w, const Tensor &bias, const Geometry &geometry) {
    Layer layer = {.groups = geometry.groups, .fault = may_be_invalid};
    const int64_t axes = x.dim() - 2;
    if (axes < 1 || axes > KILN_CONV_MAX_AXES || w.dim() != x.dim() || geometry.groups < 1 ||
        !shared_type({x, w, bias}, x) || !for_each_axis(geometry.strides, axes, 1, layer.strides) ||
        !for_each_axis(geometry.dilations, axes, 1, layer.dilations) ||
        !for_each_axis(geometry.pads, axes, 0, layer.pads) ||
        !for_each_axis(geometry.output_pads, axes, 0, layer.output_pads) ||
        !std::equal(layer.output_pads, layer.output_pads + axes, layer.strides, std::less())) {
        return layer;
    }
    if (w.numel() == 0 || (axes == 1 && !w.is_contiguous())) {
        layer.fault = "the weights are empty, or have an unusual layout";
    } else if (const auto format = format_of(x, w, bias, geometry)) {
        layer.format = *format;
        layer.fault = nullptr;
    }
    return layer;
}

bool run(auto &call, const Layer &layer, const Tensor &input, const Fusion &fusion) {
    std::ranges::copy(layer.strides, call.desc.strides);
    std::ranges::copy(layer.dilations, call.desc.dilations);
    std::ranges::copy(layer.pads, call.desc.pads);
    std::ranges::copy(layer.pads, call.desc.pads_end);
    call.desc.groups = layer.groups;
    if (KILN_TORCH_GPU && input.scalar_type() == at::kFloat &&
        at::globalContext().allowTF32CuDNN(at::Float32Op::CONV)) {
        call.desc.math = KILN_MATH_TF32;
        call.needs_tf32 = true;
    }
    return run_fused(call, fusion);
}

bool correlate(const Tensor &x, const Tensor &w, const Tensor &y, const Layer &layer,
               const Fusion &fusion) {
    Call call(KILN_OPERATION(conv_fwd), x, layer.otherwise);
    KILN_BIND(call, x, x);
    KILN_BIND(call, w, w);
    KILN_BIND(call, y, y);
    return run(call, layer, x, fusion);
}

bool scatter(const Tensor &dy, const Tensor &w, const Tensor &dx, const Layer &layer,
             const Fusion &fusion) {
    Call call(KILN_OPERATION(conv_bwd_data), dy, layer.otherwise);
    KILN_BIND(call, dy, dy);
    KILN_BIND(call, w, w);
    KILN_BIND(call, dx, dx);
    return run(call, layer, dy, fusion);
}

bool weigh(const Tensor &x, const Tensor &dy, const Tensor &dw, const Layer &layer) {
    Call call(KILN_OPERATION(conv_bwd_weight), x, layer.otherwise);
    KILN_BIND(call, x, x);
    KILN_BIND(call, dy, dy);
    KILN_BIND(call, dw, dw);
    return run(call, layer, x, {});
}

Lengths output_lengths(const Tensor &x, const Tensor &w, const Layer &layer, bool transposed) {
    Lengths lengths = {x.size(0), transposed ? w.size(1) * layer.groups : w.size(0)};
    for (int64_t axis = 0; axis < x.dim() - 2; axis++) {
        const int64_t length = x.size(axis + 2), stride = layer.strides[axis];
        const int64_t reach = (w.size(axis + 2) - 1) * layer.dilations[axis] + 1;
        const int64_t overhang = reach - 2 * layer.pads[axis];
        lengths.push_back(transposed ? (length - 1) * stride + overhang + layer.output_pads[axis]
                                     : (length - overhang) / stride + 1);
    }
    return lengths;
}

Results forward(const Tensor &x, const Tensor &w, const Tensor &bias, const Lengths &strides,
                const Lengths &pads, const Lengths &dilations, bool transposed,
                const Lengths &output_pads, int64_t groups) {
    const char *operation = transposed ? "conv_bwd_data" : "conv_fwd";
    const Layer layer =
        layer_of(x, w, bias, {strides, pads, dilations, transposed, output_pads, groups});
    if (layer.fault != nullptr) {
        return decline(operation, layer.fault, x);
    }
    const Lengths lengths = output_lengths(x, w, layer, transposed);
    if (std::ranges::min(lengths) < 1) {
        return decline(operation, "the output is empty", x);
    }
    const Tensor y = at::empty(lengths, x.options(), layer.format);
    const Fusion fusion = bias.defined() ? Fusion{find("bias"), bias} : Fusion();
    const bool ran = (transposed ? scatter : correlate)(packed(x, layer.format),
                                                        packed(w, layer.format), y, layer, fusion);
    return ran ? Results{y} : Results();
}

/* Each gradient is Kiln's or PyTorch's by itself. */
Results backward(const Tensor &given_dy, const Tensor &given_x, const Tensor &given_w,
                 const Lengths &bias_lengths, const Lengths &strides, const Lengths &pads,
                 const Lengths &dilations, bool transposed, const Lengths &output_pads,
                 int64_t groups, Mask wanted) {
    const Layer layer =
        layer_of(given_x, given_w, {}, {strides, pads, dilations, transposed, output_pads, groups});
    if (layer.fault != nullptr || given_dy.dim() != given_x.dim()) {
        return decline("conv_bwd", layer.fault ? layer.fault : "dy has another rank", given_x);
    }
    const Tensor dy = packed(given_dy, layer.format);
    /* Of a tensor that no wanted gradient reads, only the lengths matter. It may be a view of one
     * number, which must not be spread out. */
    const Tensor x = wanted[1] ? packed(given_x, layer.format) : given_x;
    const Tensor w = wanted[0] ? packed(given_w, layer.format) : given_w;
    Results gradients(3);
    if (wanted[0]) {
        gradients[0] = at::empty(x.sizes(), x.options(), layer.format);
        wanted[0] = !(transposed ? correlate : scatter)(dy, w, gradients[0], layer, {});
    }
    if (wanted[1]) {
        gradients[1] = at::empty(w.sizes(), w.options(), layer.format);
        wanted[1] = !weigh(transposed ? dy : x, transposed ? x : dy, gradients[1], layer);
    }
    if (wanted[0] || wanted[1]) {
        gradients[0] = wanted[0] ? Tensor() : gradients[0]; /* frees it for PyTorch's */
        const auto [dx, dw, _] =
            at::convolution_backward(dy, x, w, bias_lengths, strides, pads, dilations, transposed,
                                     output_pads, groups, {wanted[0], wanted[1], false});
        gradients[0] = wanted[0] ? dx : gradients[0];
        gradients[1] = wanted[1] ? dw : gradients[1];
    }
    if (wanted[2]) {
        constexpr int64_t all_but_channels[] = {0, 2, 3, 4};
        gradients[2] = dy.sum(at::IntArrayRef(all_but_channels, dy.dim() - 1));
    }
    return gradients;
}

/* Kiln's operators. `geometry` is the strides, pads and dilations, each for every axis, and then
 * the groups. kiln_torch/operators.py has their shapes. */

Layer own_layer(const Tensor &x, const Lengths &geometry, bool channels_last) {
    const int64_t axes = x.dim() - 2;
    TORCH_CHECK(axes >= 1 && axes <= KILN_CONV_MAX_AXES && std::ssize(geometry) == 3 * axes + 1,
                "Kiln: a tensor of rank ", x.dim(), " cannot be convolved with the geometry ",
                geometry);
    Layer layer = {.groups = geometry.back(), .otherwise = Otherwise::error};
    std::copy_n(&geometry[0], axes, layer.strides);
    std::copy_n(&geometry[axes], axes, layer.pads);
    std::copy_n(&geometry[2 * axes], axes, layer.dilations);
    layer.format = format_for(x.dim(), channels_last);
    return layer;
}

/* The result. Then its mean and variance, or the sums of the function's further outputs. */
Results own_convolve(const Tensor &x, const Tensor &w, const Lengths &lengths,
                     const Lengths &geometry, bool transposed, bool channels_last,
                     const Activation &after, const Tensors &inputs, bool statistics) {
    const Layer layer = own_layer(x, geometry, channels_last);
    const kiln_function *function = find(after);
    const size_t sums = function != nullptr ? function->output_count - 1 : 0;
    Results results = {at::empty(lengths, x.options(), layer.format)};
    while (results.size() < 1 + sums + (statistics ? 2 : 0)) {
        results.push_back(at::empty({results[0].size(1)}, x.options().dtype(at::kFloat)));
    }
    const at::TensorList further = at::TensorList(results).slice(1);
    const Fusion fusion = {function, inputs, further.slice(0, sums), further.slice(sums)};
    (transposed ? scatter : correlate)(x, w, results[0], layer, fusion);
    return results;
}

Results own_weigh(const Tensor &x, const Tensor &dy, const Lengths &lengths,
                  const Lengths &geometry, bool channels_last, at::ScalarType type) {
    const Layer layer = own_layer(x, geometry, channels_last);
    const Tensor dw = at::empty(lengths, x.options().dtype(type), layer.format);
    weigh(x, dy, dw, layer);
    return {dw};
}

} // namespace

void register_operators() {
    serve("convolution", "conv_fwd", boxed(forward));
    serve("convolution_backward", "conv_bwd", boxed(backward));
    define("convolve(Tensor x, Tensor w, SymInt[] lengths, int[] geometry, bool transposed, "
           "bool channels_last, str? after, Tensor[] inputs, bool statistics) -> Tensor[]",
           boxed(own_convolve));
    define("weight_gradient(Tensor x, Tensor dy, SymInt[] lengths, int[] geometry, "
           "bool channels_last, ScalarType dtype) -> Tensor",
           boxed(own_weigh));
}

} // namespace kiln::convolution
