/* Group, layer and RMS norm: PyTorch's operators, and Kiln's own, which add an activation and
 * leave the types and the layout to the caller. */
#include "operators.hpp"

#include <ATen/OpMathType.h>
#include <ATen/ops/empty.h>
#include <ATen/ops/empty_like.h>
#include <c10/util/accumulate.h>
#include <cfloat>

namespace kiln::norms {
namespace {

using elementwise::packed;

using Forward = Operation<kiln_norm_fwd_desc, kiln_norm_fwd_buffers>;
using Backward = Operation<kiln_norm_bwd_desc, kiln_norm_bwd_buffers>;

constexpr Forward group_forward = {"groupnorm_fwd", kiln_groupnorm_fwd_plan,
                                   kiln_groupnorm_fwd_run};
constexpr Forward layer_forward = {"layernorm_fwd", kiln_layernorm_fwd_plan,
                                   kiln_layernorm_fwd_run};
constexpr Backward group_backward = {"groupnorm_bwd", kiln_groupnorm_bwd_plan,
                                     kiln_groupnorm_bwd_run};
constexpr Backward layer_backward = {"layernorm_bwd", kiln_layernorm_bwd_plan,
                                     kiln_layernorm_bwd_run};

/* PyTorch's operators. */

/* A norm, as PyTorch would do it. */
struct Norm {
    at::ScalarType parameter_type, statistics_type;
    Lengths parameter_lengths, statistics_lengths;
    int64_t groups = 0; /* for group norm */
    int64_t rows = 0;   /* for the others */
    kiln_norm_kind kind = KILN_NORM_CENTERED;
    at::MemoryFormat format = at::MemoryFormat::Contiguous;
};

/* Turns the descriptions of a layer norm's packed tensors into rows of columns, and into vectors.
 * Views would do the same, at a microsecond each. */
void flatten(const Norm &norm, std::initializer_list<kiln_tensor *> data,
             std::initializer_list<kiln_tensor *> others) {
    if (norm.groups != 0) {
        return;
    }
    const auto count = [](const kiln_tensor *tensor) {
        return c10::multiply_integers(tensor->lengths, tensor->lengths + tensor->rank);
    };
    for (kiln_tensor *tensor : data) {
        const int64_t columns = count(tensor) / norm.rows;
        *tensor = {tensor->dtype, 2, {norm.rows, columns}, {columns, 1}};
    }
    for (kiln_tensor *tensor : others) {
        if (tensor->dtype != KILN_NO_DTYPE) {
            *tensor = {tensor->dtype, 1, {count(tensor)}, {1}};
        }
    }
}

/* Only on the CPU does PyTorch let 16-bit data have f32 parameters. */
std::optional<at::ScalarType> parameter_type(const Tensor &x, const Tensor &scale,
                                             const Tensor &bias, at::IntArrayRef lengths) {
    const auto type = shared_type({scale, bias}, x);
    const bool may_mix = x.is_cpu() && type == at::toOpMathType(x.scalar_type());
    const auto fits = [&](const Tensor &given) {
        return !given.defined() || (given.sizes() == lengths && given.is_contiguous());
    };
    return (type == x.scalar_type() || may_mix) && fits(scale) && fits(bias) ? type : std::nullopt;
}

std::optional<Norm> group_norm(const Tensor &x, const Tensor &scale, const Tensor &bias,
                               int64_t samples, int64_t channels, int64_t groups) {
    const auto format = x.is_cpu() ? x.suggest_memory_format() : at::MemoryFormat::Contiguous;
    const auto type = parameter_type(x, scale, bias, {channels});
    if (!type || groups < 1 || x.dim() < 2 || x.size(0) != samples || x.size(1) != channels ||
        !x.is_contiguous(format)) {
        return std::nullopt;
    }
    return Norm{*type, *type, {channels}, {samples, groups}, groups, 0, KILN_NORM_CENTERED, format};
}

std::optional<Norm> layer_norm(const Tensor &x, const Tensor &scale, const Tensor &bias,
                               const Lengths &reduced, kiln_norm_kind kind) {
    const int64_t kept = x.dim() - std::ssize(reduced);
    const auto type = parameter_type(x, scale, bias, reduced);
    if (!type || reduced.empty() || kept < 0 || !x.sizes().slice(kept).equals(reduced)) {
        return std::nullopt;
    }
    Lengths statistics(x.sizes());
    std::fill(statistics.begin() + kept, statistics.end(), 1);
    const bool is_narrow = x.is_cpu() && kind == KILN_NORM_CENTERED;
    return Norm{*type,   is_narrow ? *type : at::toOpMathType(x.scalar_type()),
                reduced, statistics,
                0,       c10::multiply_integers(statistics),
                kind};
}

Results normalize(Forward operation, const std::optional<Norm> &norm, const Tensor &given_x,
                  const Tensor &scale, const Tensor &bias, double epsilon) {
    if (!norm) {
        return decline(operation.name, may_be_invalid, given_x);
    }
    const Tensor x = packed(given_x, norm->format);
    const Tensor y = at::empty(x.sizes(), x.options(), norm->format);
    const auto statistic = [&] {
        return at::empty(norm->statistics_lengths,
                         x.options().dtype(at::toOpMathType(x.scalar_type())));
    };
    const bool is_centered = norm->kind == KILN_NORM_CENTERED;
    const Tensor mean = is_centered ? statistic() : Tensor(), inv_std = statistic();
    Call call(operation, x);
    KILN_BIND(call, x, x);
    KILN_BIND(call, y, y);
    KILN_BIND(call, scale, scale);
    KILN_BIND(call, bias, bias);
    KILN_BIND(call, mean, mean);
    KILN_BIND(call, inv_std, inv_std);
    auto &desc = call.desc;
    flatten(*norm, {&desc.x, &desc.y}, {&desc.scale, &desc.bias, &desc.mean, &desc.inv_std});
    desc.groups = norm->groups;
    desc.kind = norm->kind;
    desc.epsilon = epsilon;
    if (!call.run()) {
        return {};
    }
    return is_centered
               ? Results{y, mean.to(norm->statistics_type), inv_std.to(norm->statistics_type)}
               : Results{y, inv_std};
}

Results differentiate(Backward operation, const std::optional<Norm> &norm, const Tensor &given_dy,
                      const Tensor &given_x, const Tensor &given_mean, const Tensor &given_inv_std,
                      const Tensor &scale, Mask wanted) {
    if (!norm || given_dy.sizes() != given_x.sizes()) {
        return decline(operation.name, may_be_invalid, given_x);
    }
    const Tensor x = packed(given_x, norm->format), dy = packed(given_dy, norm->format);
    const Tensor dx = at::empty(x.sizes(), x.options(), norm->format);
    const auto widened = [&](const Tensor &statistic) {
        return statistic.defined() ? statistic.to(at::toOpMathType(x.scalar_type())).contiguous()
                                   : statistic;
    };
    const auto gradient = [&](bool is_wanted) {
        return is_wanted
                   ? at::empty(norm->parameter_lengths, x.options().dtype(norm->parameter_type))
                   : Tensor();
    };
    const Tensor mean = widened(given_mean), inv_std = widened(given_inv_std);
    const Tensor dscale = gradient(wanted[1]), dbias = gradient(wanted[2]);
    Call call(operation, x);
    KILN_BIND(call, x, x);
    KILN_BIND(call, dy, dy);
    KILN_BIND(call, dx, dx);
    KILN_BIND(call, mean, mean);
    KILN_BIND(call, inv_std, inv_std);
    KILN_BIND(call, scale, scale);
    KILN_BIND(call, dscale, dscale);
    KILN_BIND(call, dbias, dbias);
    auto &desc = call.desc;
    flatten(*norm, {&desc.x, &desc.dy, &desc.dx},
            {&desc.mean, &desc.inv_std, &desc.scale, &desc.dscale, &desc.dbias});
    desc.groups = norm->groups;
    desc.kind = norm->kind;
    if (!call.run()) {
        return {};
    }
    return only(wanted, mean.defined() ? Results{dx, dscale, dbias} : Results{dx, dscale});
}

Results group_norm_forward(const Tensor &x, const Tensor &scale, const Tensor &bias,
                           int64_t samples, int64_t channels, int64_t, int64_t groups,
                           double epsilon) {
    return normalize(group_forward, group_norm(x, scale, bias, samples, channels, groups), x, scale,
                     bias, epsilon);
}

Results group_norm_backward(const Tensor &dy, const Tensor &x, const Tensor &mean,
                            const Tensor &inv_std, const Tensor &scale, int64_t samples,
                            int64_t channels, int64_t, int64_t groups, Mask wanted) {
    return differentiate(group_backward, group_norm(x, scale, {}, samples, channels, groups), dy, x,
                         mean, inv_std, scale, wanted);
}

Results layer_norm_forward(const Tensor &x, const Lengths &reduced, const Tensor &scale,
                           const Tensor &bias, double epsilon) {
    return normalize(layer_forward, layer_norm(x, scale, bias, reduced, KILN_NORM_CENTERED), x,
                     scale, bias, epsilon);
}

Results layer_norm_backward(const Tensor &dy, const Tensor &x, const Lengths &reduced,
                            const Tensor &mean, const Tensor &inv_std, const Tensor &scale,
                            const Tensor &bias, Mask wanted) {
    return differentiate(layer_backward, layer_norm(x, scale, bias, reduced, KILN_NORM_CENTERED),
                         dy, x, mean, inv_std, scale, wanted);
}

Results rms_norm_forward(const Tensor &x, const Lengths &reduced, const Tensor &scale,
                         const c10::IValue &epsilon) {
    const double usual = x.scalar_type() == at::kDouble ? DBL_EPSILON : FLT_EPSILON;
    return normalize(layer_forward, layer_norm(x, scale, {}, reduced, KILN_NORM_RMS), x, scale, {},
                     epsilon.isNone() ? usual : epsilon.toDouble());
}

Results rms_norm_backward(const Tensor &dy, const Tensor &x, const Lengths &reduced,
                          const Tensor &inv_std, const Tensor &scale, Mask wanted) {
    return differentiate(layer_backward, layer_norm(x, scale, {}, reduced, KILN_NORM_RMS), dy, x,
                         {}, inv_std, scale, wanted);
}

/* Kiln's operators. With `groups` of 0 they are a layer norm over the last axis. */

void set_up(auto &desc, int64_t groups, bool rms, const Activation &activation) {
    desc.groups = groups;
    desc.kind = rms ? KILN_NORM_RMS : KILN_NORM_CENTERED;
    desc.activation = activation ? find(activation)->name : nullptr;
}

Results own_forward(const Tensor &x, const Tensor &scale, const Tensor &bias, int64_t groups,
                    bool rms, const Activation &activation, double epsilon, at::ScalarType type) {
    TORCH_CHECK(x.dim() >= 2, "Kiln: x has rank ", x.dim(), "; a norm needs 2 to 5");
    const Lengths lengths =
        groups != 0 ? Lengths{x.size(0), groups} : Lengths(x.sizes().slice(0, x.dim() - 1));
    const auto options = x.options().dtype(at::toOpMathType(x.scalar_type()));
    const Tensor y = at::empty_like(x, x.options().dtype(type));
    const Tensor mean = at::empty(rms ? Lengths{0} : lengths, options),
                 inv_std = at::empty(lengths, options);
    Call call(groups != 0 ? group_forward : layer_forward, x, Otherwise::error);
    KILN_BIND(call, x, x);
    KILN_BIND(call, y, y);
    KILN_BIND(call, scale, scale);
    KILN_BIND(call, bias, bias);
    KILN_BIND(call, mean, rms ? Tensor() : mean);
    KILN_BIND(call, inv_std, inv_std);
    set_up(call.desc, groups, rms, activation);
    call.desc.epsilon = epsilon;
    call.run();
    return {y, mean, inv_std};
}

/* The gradient of an absent parameter is empty. */
Results own_backward(const Tensor &given_dy, const Tensor &x, const Tensor &scale,
                     const Tensor &bias, const Tensor &mean, const Tensor &inv_std, int64_t groups,
                     bool rms, const Activation &activation) {
    const auto gradient = [&](const Tensor &parameter) {
        return parameter.defined() ? at::empty_like(parameter) : at::empty({0}, x.options());
    };
    const Tensor dx = at::empty_like(x), dscale = gradient(scale), dbias = gradient(bias);
    const Tensor dy = laid_out_like(given_dy, dx);
    Call call(groups != 0 ? group_backward : layer_backward, x, Otherwise::error);
    KILN_BIND(call, x, x);
    KILN_BIND(call, dy, dy);
    KILN_BIND(call, dx, dx);
    KILN_BIND(call, mean, rms ? Tensor() : mean);
    KILN_BIND(call, inv_std, inv_std);
    KILN_BIND(call, scale, scale);
    KILN_BIND(call, bias, activation ? bias : Tensor());
    KILN_BIND(call, dscale, scale.defined() ? dscale : Tensor());
    KILN_BIND(call, dbias, bias.defined() ? dbias : Tensor());
    set_up(call.desc, groups, rms, activation);
    call.run();
    return {dx, dscale, dbias};
}

} // namespace

void register_operators() {
    serve("native_group_norm", group_forward.name, boxed(group_norm_forward));
    serve("native_group_norm_backward", group_backward.name, boxed(group_norm_backward));
    serve("native_layer_norm", layer_forward.name, boxed(layer_norm_forward));
    serve("native_layer_norm_backward", layer_backward.name, boxed(layer_norm_backward));
    serve("_fused_rms_norm", layer_forward.name, boxed(rms_norm_forward));
    serve("_fused_rms_norm_backward", layer_backward.name, boxed(rms_norm_backward));
    define("norm(Tensor x, Tensor? scale, Tensor? bias, int groups, bool rms, str? activation, "
           "float epsilon, ScalarType dtype) -> (Tensor, Tensor, Tensor)",
           boxed(own_forward));
    define("norm_backward(Tensor dy, Tensor x, Tensor? scale, Tensor? bias, Tensor mean, "
           "Tensor inv_std, int groups, bool rms, str? activation) -> (Tensor, Tensor, Tensor)",
           boxed(own_backward));
}

} // namespace kiln::norms
