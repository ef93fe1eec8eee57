/* Max and average pooling: PyTorch's operators, of which the 2-D ones carry the 1-D kinds too, and
 * Kiln's own, whose indices take one byte where PyTorch's take eight. */
#include "operators.hpp"

#include <ATen/ops/empty.h>

namespace kiln::pooling {
namespace {

using elementwise::packed;

/* A pooling, as PyTorch would do it, or the reason why Kiln will not. */
struct Pooling {
    kiln_pool_mode mode;
    at::MemoryFormat format;
    kiln_pool_window window = {};
    kiln_pool_divisor divisor = KILN_POOL_INCLUDE_PAD;
    at::ScalarType index_type = at::kLong; /* a place in the plane; or with kByte, in the window */
    Otherwise otherwise = Otherwise::pytorch;
    const char *fault = nullptr;
};

/* PyTorch's 3-D operators, plain max pooling apart, write channels first whatever they read. */
Pooling begin(kiln_pool_mode mode, const Tensor &x, int axes, bool keeps_format) {
    Pooling pooling = {mode,
                       keeps_format ? x.suggest_memory_format() : at::MemoryFormat::Contiguous};
    if (x.dim() != axes + 2) {
        pooling.fault = "the input has no batch axis";
    }
    return pooling;
}

Pooling sliding(kiln_pool_mode mode, const Tensor &x, int axes, const Lengths &lengths,
                const Lengths &strides, const Lengths &pads, const Lengths &dilations, bool ceil) {
    Pooling pooling = begin(mode, x, axes, axes == 2 || mode == KILN_POOL_MAX);
    kiln_pool_window &window = pooling.window;
    window.rounding = ceil ? KILN_POOL_CEIL : KILN_POOL_FLOOR;
    bool is_valid = for_each_axis(lengths, axes, 1, window.lengths) &&
                    for_each_axis(strides.empty() ? lengths : strides, axes, 1, window.strides) &&
                    for_each_axis(dilations, axes, 1, window.dilations) &&
                    for_each_axis(pads, axes, 0, window.pads_begin) &&
                    for_each_axis(pads, axes, 0, window.pads_end);
    for (int axis = 0; axis < axes && pooling.fault == nullptr; axis++) {
        is_valid &= window.pads_begin[axis] <= window.lengths[axis] / 2;
        is_valid &= axes == 2 || mode == KILN_POOL_MAX || window.lengths[axis] <= x.size(axis + 2);
    }
    pooling.fault = is_valid ? pooling.fault : may_be_invalid;
    return pooling;
}

Pooling averaging(const Tensor &x, int axes, const Lengths &lengths, const Lengths &strides,
                  const Lengths &pads, bool ceil, bool counts_pad, const c10::IValue &divisor) {
    Pooling pooling = sliding(KILN_POOL_AVG, x, axes, lengths, strides, pads, {1}, ceil);
    pooling.divisor = counts_pad ? KILN_POOL_INCLUDE_PAD : KILN_POOL_EXCLUDE_PAD;
    pooling.fault = divisor.isNone() ? pooling.fault : "it has a divisor_override";
    return pooling;
}

/* Where the outputs divide the inputs, adaptive windows lie side by side. */
Pooling adaptive(kiln_pool_mode mode, const Tensor &x, int axes, at::IntArrayRef outputs) {
    Pooling pooling = begin(mode, x, axes, axes == 2);
    if (outputs.size() != static_cast<size_t>(axes)) {
        pooling.fault = may_be_invalid;
    }
    for (int axis = 0; axis < axes && pooling.fault == nullptr; axis++) {
        if (outputs[axis] <= 0 || x.size(axis + 2) % outputs[axis] != 0) {
            pooling.fault = "the adaptive windows are unequal";
            break;
        }
        pooling.window.lengths[axis] = x.size(axis + 2) / outputs[axis];
        pooling.window.strides[axis] = outputs[axis] == 1 ? 1 : pooling.window.lengths[axis];
    }
    return pooling;
}

void set_up(auto &desc, const Pooling &pooling) {
    std::memcpy(&desc.window, &pooling.window, offsetof(kiln_pool_window, rounding));
    desc.window.rounding = pooling.window.rounding; /* The padding after it must stay zero. */
    desc.mode = pooling.mode;
    desc.divisor = pooling.divisor;
    if (pooling.mode == KILN_POOL_MAX && pooling.index_type == at::kLong) {
        desc.index_kind = KILN_POOL_INDEX_PLANE;
    }
}

/* Writes y in the pooling's format from x as it is. */
Results reduce(const Tensor &x, const Pooling &pooling) {
    const kiln_tensor described = describe(x);
    Lengths lengths(x.dim());
    if (kiln_pool_output_lengths(&described, &pooling.window, lengths.data()) != KILN_OK) {
        TORCH_CHECK(pooling.otherwise == Otherwise::pytorch, "Kiln: ", kiln_last_error());
        return decline("pool_fwd", kiln_last_error(), x);
    }
    Results results = {at::empty(lengths, x.options(), pooling.format)};
    Call call(KILN_OPERATION(pool_fwd), x, pooling.otherwise);
    KILN_BIND(call, x, x);
    KILN_BIND(call, y, results[0]);
    if (pooling.mode == KILN_POOL_MAX) {
        results.push_back(
            at::empty(lengths, x.options().dtype(pooling.index_type), pooling.format));
        KILN_BIND(call, indices, results[1]);
    }
    set_up(call.desc, pooling);
    return call.run() ? results : Results();
}

Results forward(const Tensor &x, const Pooling &pooling) {
    return pooling.fault != nullptr ? decline("pool_fwd", pooling.fault, x)
                                    : reduce(packed(x, pooling.format), pooling);
}

Results spread(const Tensor &given_dy, const Tensor &given_indices, at::IntArrayRef lengths,
               const Pooling &pooling) {
    const Tensor dy = packed(given_dy, pooling.format);
    const Tensor indices = given_indices.defined() ? laid_out_like(given_indices, dy) : Tensor();
    const Tensor dx = at::empty(lengths, dy.options(), pooling.format);
    Call call(KILN_OPERATION(pool_bwd), dx, pooling.otherwise);
    KILN_BIND(call, dy, dy);
    KILN_BIND(call, indices, indices);
    KILN_BIND(call, dx, dx);
    set_up(call.desc, pooling);
    return call.run() ? Results{dx} : Results();
}

Results backward(const Tensor &dy, const Tensor &x, const Tensor &indices, const Pooling &pooling) {
    if (pooling.fault != nullptr || dy.dim() != x.dim() || dy.dtype() != x.dtype()) {
        return decline("pool_bwd", pooling.fault != nullptr ? pooling.fault : may_be_invalid, x);
    }
    return spread(dy, indices, x.sizes(), pooling);
}

template <int axes>
Results max_forward(const Tensor &x, const Lengths &lengths, const Lengths &strides,
                    const Lengths &pads, const Lengths &dilations, bool ceil) {
    return forward(x, sliding(KILN_POOL_MAX, x, axes, lengths, strides, pads, dilations, ceil));
}

template <int axes>
Results max_backward(const Tensor &dy, const Tensor &x, const Lengths &lengths,
                     const Lengths &strides, const Lengths &pads, const Lengths &dilations,
                     bool ceil, const Tensor &indices) {
    return backward(dy, x, indices,
                    sliding(KILN_POOL_MAX, x, axes, lengths, strides, pads, dilations, ceil));
}

template <int axes>
Results average_forward(const Tensor &x, const Lengths &lengths, const Lengths &strides,
                        const Lengths &pads, bool ceil, bool counts_pad,
                        const c10::IValue &divisor) {
    return forward(x, averaging(x, axes, lengths, strides, pads, ceil, counts_pad, divisor));
}

template <int axes>
Results average_backward(const Tensor &dy, const Tensor &x, const Lengths &lengths,
                         const Lengths &strides, const Lengths &pads, bool ceil, bool counts_pad,
                         const c10::IValue &divisor) {
    return backward(dy, x, {},
                    averaging(x, axes, lengths, strides, pads, ceil, counts_pad, divisor));
}

template <kiln_pool_mode mode, int axes>
Results adaptive_forward(const Tensor &x, const Lengths &outputs) {
    return forward(x, adaptive(mode, x, axes, outputs));
}

at::IntArrayRef spatial_lengths(const Tensor &tensor) {
    return tensor.sizes().slice(std::min<int64_t>(2, tensor.dim()));
}

template <int axes>
Results adaptive_max_backward(const Tensor &dy, const Tensor &x, const Tensor &indices) {
    return backward(dy, x, indices, adaptive(KILN_POOL_MAX, x, axes, spatial_lengths(dy)));
}

template <int axes> Results adaptive_average_backward(const Tensor &dy, const Tensor &x) {
    return backward(dy, x, {}, adaptive(KILN_POOL_AVG, x, axes, spatial_lengths(dy)));
}

/* PyTorch turns a global average pooling into a mean. Other means are no business of Kiln's. */
Results mean(const Tensor &x, const Lengths &reduced, bool keeps_axes, const c10::IValue &type) {
    const int64_t rank = x.dim();
    if (rank < 4 || rank > 5 || std::ssize(reduced) != rank - 2 || !type.isNone()) {
        return {};
    }
    Pooling pooling = {KILN_POOL_AVG, at::MemoryFormat::Contiguous};
    for (int64_t axis = 2; axis < rank; axis++) {
        if (std::ranges::count(reduced, axis) + std::ranges::count(reduced, axis - rank) != 1) {
            return {};
        }
        pooling.window.lengths[axis - 2] = x.size(axis);
    }
    Results results = reduce(x, pooling);
    if (!results.empty() && !keeps_axes) {
        results[0].resize_({x.size(0), x.size(1)});
    }
    return results;
}

/* Kiln's operators. `window` is its lengths, strides, pads and dilations, each for every axis. */

Pooling own(const Tensor &tensor, bool is_max, const Lengths &window, bool ceil, bool counts_pad,
            bool channels_last) {
    const int64_t axes = tensor.dim() - 2;
    TORCH_CHECK((axes == 2 || axes == 3) && std::ssize(window) == 4 * axes,
                "Kiln: a tensor of rank ", tensor.dim(), " cannot be pooled with the window ",
                window);
    Pooling pooling = {is_max ? KILN_POOL_MAX : KILN_POOL_AVG,
                       format_for(tensor.dim(), channels_last)};
    std::copy_n(&window[0], axes, pooling.window.lengths);
    std::copy_n(&window[axes], axes, pooling.window.strides);
    std::copy_n(&window[2 * axes], axes, pooling.window.pads_begin);
    std::copy_n(&window[2 * axes], axes, pooling.window.pads_end);
    std::copy_n(&window[3 * axes], axes, pooling.window.dilations);
    pooling.window.rounding = ceil ? KILN_POOL_CEIL : KILN_POOL_FLOOR;
    pooling.divisor = counts_pad || is_max ? KILN_POOL_INCLUDE_PAD : KILN_POOL_EXCLUDE_PAD;
    pooling.index_type = at::kByte;
    pooling.otherwise = Otherwise::error;
    return pooling;
}

/* An average's indices are empty. */
Results own_forward(const Tensor &x, bool is_max, const Lengths &window, bool ceil, bool counts_pad,
                    bool channels_last) {
    Results results = reduce(x, own(x, is_max, window, ceil, counts_pad, channels_last));
    if (!is_max) {
        results.push_back(at::empty({0}, x.options().dtype(at::kByte)));
    }
    return results;
}

Results own_backward(const Tensor &dy, const Tensor &indices, const Lengths &lengths, bool is_max,
                     const Lengths &window, bool ceil, bool counts_pad, bool channels_last) {
    return spread(dy, is_max ? indices : Tensor(), lengths,
                  own(dy, is_max, window, ceil, counts_pad, channels_last));
}

template <int axes> void register_rank() {
    const auto add = [](const char *before, const char *after, Function function) {
        const bool is_backward = std::strstr(after, "backward") != nullptr;
        serve(c10::str(before, axes, "d", after).c_str(), is_backward ? "pool_bwd" : "pool_fwd",
              std::move(function));
    };
    add("max_pool", "_with_indices", boxed(max_forward<axes>));
    add("max_pool", "_with_indices_backward", boxed(max_backward<axes>));
    add("avg_pool", "", boxed(average_forward<axes>));
    add("avg_pool", "_backward", boxed(average_backward<axes>));
    add("adaptive_max_pool", "", boxed(adaptive_forward<KILN_POOL_MAX, axes>));
    add("adaptive_max_pool", "_backward", boxed(adaptive_max_backward<axes>));
    add("_adaptive_avg_pool", "", boxed(adaptive_forward<KILN_POOL_AVG, axes>));
    add("_adaptive_avg_pool", "_backward", boxed(adaptive_average_backward<axes>));
}

} // namespace

void register_operators() {
    register_rank<2>();
    register_rank<3>();
    serve("mean.dim", nullptr, boxed(mean));
    define("pool(Tensor x, bool is_max, int[] window, bool ceil, bool counts_pad, bool "
           "channels_last) -> (Tensor, Tensor)",
           boxed(own_forward));
    define("pool_backward(Tensor dy, Tensor indices, SymInt[] lengths, bool is_max, int[] window, "
           "bool ceil, bool counts_pad, bool channels_last) -> Tensor",
           boxed(own_backward));
}

} // namespace kiln::pooling
