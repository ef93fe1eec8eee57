/* Batchnorm: PyTorch's operators, which carry instance norm too, and Kiln's own, which add an
 * activation and a process group. */
#include "operators.hpp"

#include <ATen/OpMathType.h>
#include <ATen/core/dispatch/Dispatcher.h>
#include <ATen/ops/empty.h>
#include <ATen/ops/empty_like.h>
#include <ATen/ops/native_batch_norm_backward.h>

namespace kiln::batchnorm {
namespace {

using Group = std::optional<std::string>; /* a process group's name */

struct Settings {
    Otherwise otherwise = Otherwise::pytorch;
    const kiln_function *activation = nullptr;
    Group group;
    Tensor residual; /* added before the activation */
};

/* Any of these may be undefined. */
struct Parameters {
    Tensor scale, bias, running_mean, running_var;
};

Tensor per_channel(const Tensor &x, at::ScalarType type) {
    return at::empty({x.size(1)}, x.options().dtype(type));
}

Tensor or_constant(const Tensor &parameter, const Tensor &x, double value) {
    return parameter.defined() ? parameter
                               : per_channel(x, at::toOpMathType(x.scalar_type())).fill_(value);
}

void all_reduce(const Tensor &sums, const std::string &group) {
    c10::Dispatcher &dispatcher = c10::Dispatcher::singleton();
    c10::Stack stack = {sums, "sum", group};
    dispatcher.findSchemaOrThrow("_c10d_functional::all_reduce_", "").callBoxed(stack);
    dispatcher.findSchemaOrThrow("_c10d_functional::wait_tensor", "").callBoxed(stack);
}

/* The two halves, with an all-reduce of `count` sums for each channel between them. */
bool run_across(auto &call, auto run_half, const Tensor &x, int count, const std::string &group,
                auto between) {
    const Tensor sums = at::empty({x.size(1) * count}, x.options().dtype(at::kDouble));
    call.desc.batch = KILN_BATCHNORM_ACROSS_DEVICES;
    call.buffers.sums = sums.data_ptr<double>();
    const auto run = [&](kiln_batchnorm_half half) {
        return call.run(bytes_of(call.desc),
                        [&](const kiln_plan *plan, void *workspace, size_t bytes, void *stream) {
                            return run_half(plan, half, &call.buffers, workspace, bytes, stream);
                        });
    };
    run(KILN_BATCHNORM_FIRST_HALF);
    all_reduce(sums, group);
    between();
    return run(KILN_BATCHNORM_SECOND_HALF);
}

Results train(const Tensor &x, const Tensor &y, const Parameters &parameters,
              at::ScalarType statistics_type, double momentum, double epsilon,
              const Settings &settings) {
    const Tensor scale = or_constant(parameters.scale, x, 1);
    const Tensor bias = or_constant(parameters.bias, x, 0);
    const Tensor mean = per_channel(x, statistics_type);
    const Tensor inv_std = per_channel(x, statistics_type);
    Call call(KILN_OPERATION(batchnorm_fwd), x, settings.otherwise);
    KILN_BIND(call, x, x);
    KILN_BIND(call, y, y);
    KILN_BIND(call, scale, scale);
    KILN_BIND(call, bias, bias);
    KILN_BIND(call, mean, mean);
    KILN_BIND(call, inv_std, inv_std);
    KILN_BIND(call, running_mean, parameters.running_mean);
    KILN_BIND(call, running_var, parameters.running_var);
    KILN_BIND(call, residual, settings.residual);
    call.desc.function = settings.activation;
    call.desc.momentum = momentum;
    call.desc.epsilon = epsilon;
    const bool ran = settings.group ? run_across(call, kiln_batchnorm_fwd_run_half, x,
                                                 KILN_BATCHNORM_FWD_SUMS, *settings.group, [] {})
                                    : call.run();
    return ran ? Results{y, mean, inv_std} : Results();
}

bool infer(const Tensor &x, const Tensor &y, const Parameters &parameters, double epsilon,
           const Settings &settings) {
    const Tensor scale = or_constant(parameters.scale, x, 1);
    const Tensor bias = or_constant(parameters.bias, x, 0);
    Call call(KILN_OPERATION(batchnorm_infer), x, settings.otherwise);
    KILN_BIND(call, x, x);
    KILN_BIND(call, y, y);
    KILN_BIND(call, scale, scale);
    KILN_BIND(call, bias, bias);
    KILN_BIND(call, running_mean, parameters.running_mean);
    KILN_BIND(call, running_var, parameters.running_var);
    KILN_BIND(call, residual, settings.residual);
    call.desc.function = settings.activation;
    call.desc.epsilon = epsilon;
    return call.run();
}

Results differentiate(const Tensor &given_dy, const Tensor &x, const Tensor &dx,
                      const Parameters &parameters, const Tensor &mean, const Tensor &inv_std,
                      const Settings &settings) {
    const Tensor dy = laid_out_like(given_dy, dx);
    const Tensor scale = or_constant(parameters.scale, x, 1);
    const Tensor bias =
        settings.activation != nullptr ? or_constant(parameters.bias, x, 0) : Tensor();
    const Tensor dscale = per_channel(x, scale.scalar_type());
    const Tensor dbias = per_channel(x, scale.scalar_type());
    Call call(KILN_OPERATION(batchnorm_bwd), x, settings.otherwise);
    KILN_BIND(call, x, x);
    KILN_BIND(call, dy, dy);
    KILN_BIND(call, dx, dx);
    KILN_BIND(call, scale, scale);
    KILN_BIND(call, bias, bias);
    KILN_BIND(call, mean, mean);
    KILN_BIND(call, inv_std, inv_std);
    KILN_BIND(call, dscale, dscale);
    KILN_BIND(call, dbias, dbias);
    call.desc.function = settings.activation;
    /* The second half would overwrite this process's share with the whole batch's. */
    Tensor whole_dscale, whole_dbias;
    const auto keep_share = [&] {
        KILN_BIND(call, dscale, whole_dscale = at::empty_like(dscale));
        KILN_BIND(call, dbias, whole_dbias = at::empty_like(dbias));
    };
    const bool ran = settings.group
                         ? run_across(call, kiln_batchnorm_bwd_run_half, x, KILN_BATCHNORM_BWD_SUMS,
                                      *settings.group, keep_share)
                         : call.run();
    return ran ? Results{dx, dscale, dbias} : Results();
}

/* PyTorch's operators. */

/* On a GPU PyTorch keeps any order of the axes, and on the CPU only its two usual ones. */
Tensor output_for(const Tensor &x) {
    const auto usual = x.is_contiguous() ? at::MemoryFormat::Contiguous : x.suggest_memory_format();
    return at::empty_like(x, {}, x.is_cpu() ? usual : at::MemoryFormat::Preserve);
}

Results forward(const Tensor &x, const Tensor &scale, const Tensor &bias,
                const Tensor &running_mean, const Tensor &running_var, bool training,
                double momentum, double epsilon) {
    const char *operation = training ? "batchnorm_fwd" : "batchnorm_infer";
    const auto type = shared_type({scale, bias, running_mean, running_var}, x);
    if (!type || x.dim() < 2 || running_mean.defined() != running_var.defined()) {
        return decline(operation, "the parameters do not go together", x);
    }
    const at::ScalarType statistics_type = x.is_cpu() ? *type : at::toOpMathType(x.scalar_type());
    const Parameters parameters = {scale, bias, running_mean, running_var};
    const Tensor y = output_for(x);
    if (training) {
        return train(x, y, parameters, statistics_type, momentum, epsilon, {});
    }
    /* Without saved statistics, PyTorch's backward pass takes the running ones. */
    const auto none = [&] { return at::empty({0}, x.options().dtype(statistics_type)); };
    return infer(x, y, parameters, epsilon, {}) ? Results{y, none(), none()} : Results();
}

Results backward(const Tensor &dy, const Tensor &x, const Tensor &scale, const Tensor &,
                 const Tensor &, const Tensor &mean, const Tensor &inv_std, bool training, double,
                 Mask wanted) {
    if (!training) {
        return decline("batchnorm_bwd", "the statistics are frozen", x);
    }
    return only(wanted, differentiate(dy, x, output_for(x), {scale}, mean, inv_std, {}));
}

Results cudnn_forward(const Tensor &x, const Tensor &scale, const Tensor &bias,
                      const Tensor &running_mean, const Tensor &running_var, bool training,
                      double momentum, double epsilon) {
    Results results =
        forward(x, scale, bias, running_mean, running_var, training, momentum, epsilon);
    if (!results.empty()) {
        results.push_back(at::empty({0}, x.options().dtype(at::kByte))); /* the reserve space */
    }
    return results;
}

Results miopen_backward(const Tensor &x, const Tensor &dy, const Tensor &scale, const Tensor &,
                        const Tensor &, const Tensor &mean, const Tensor &inv_std, double) {
    return differentiate(dy, x, output_for(x), {scale}, mean, inv_std, {});
}

Results cudnn_backward(const Tensor &x, const Tensor &dy, const Tensor &scale, const Tensor &,
                       const Tensor &, const Tensor &mean, const Tensor &inv_std, double epsilon,
                       const Tensor &reserve) {
    Results results = differentiate(dy, x, output_for(x), {scale}, mean, inv_std, {});
    if (!results.empty() || reserve.numel() != 0) {
        return results;
    }
    /* If the forward pass was Kiln's, cuDNN would miss its reserve space. */
    const auto [dx, dscale, dbias] = at::native_batch_norm_backward(
        dy, x, scale, {}, {}, mean, inv_std, true, epsilon, {true, true, true});
    return {dx, dscale, dbias};
}

/* Kiln's operators. kiln_torch/operators.py has their derivatives and their shapes. */

Results own_forward(const Tensor &x, const Tensor &scale, const Tensor &bias,
                    const Tensor &residual, const Tensor &running_mean, const Tensor &running_var,
                    double momentum, double epsilon, const Activation &activation,
                    const Group &group) {
    return train(x, at::empty_like(x), {scale, bias, running_mean, running_var},
                 at::toOpMathType(x.scalar_type()), momentum, epsilon,
                 {Otherwise::error, find(activation), group, residual});
}

Results own_backward(const Tensor &dy, const Tensor &x, const Tensor &scale, const Tensor &bias,
                     const Tensor &mean, const Tensor &inv_std, const Activation &activation,
                     const Group &group) {
    return differentiate(dy, x, at::empty_like(x), {scale, bias}, mean, inv_std,
                         {Otherwise::error, find(activation), group});
}

Results own_normalize(const Tensor &x, const Tensor &scale, const Tensor &bias,
                      const Tensor &residual, const Tensor &mean, const Tensor &variance,
                      double epsilon, const Activation &activation) {
    const Tensor y = at::empty_like(x);
    infer(x, y, {scale, bias, mean, variance}, epsilon,
          {Otherwise::error, find(activation), {}, residual});
    return {y};
}

Results own_inference(const Tensor &x, const Tensor &scale, const Tensor &bias,
                      const Tensor &running_mean, const Tensor &running_var, double epsilon,
                      bool relu) {
    return own_normalize(x, scale, bias, {}, running_mean, running_var, epsilon,
                         relu ? Activation("relu") : std::nullopt);
}

} // namespace

void register_operators() {
    serve("native_batch_norm", "batchnorm_fwd", boxed(forward));
    serve("cudnn_batch_norm", "batchnorm_fwd", boxed(cudnn_forward));
    serve("miopen_batch_norm", "batchnorm_fwd", boxed(forward));
    serve("native_batch_norm_backward", "batchnorm_bwd", boxed(backward));
    serve("cudnn_batch_norm_backward", "batchnorm_bwd", boxed(cudnn_backward));
    serve("miopen_batch_norm_backward", "batchnorm_bwd", boxed(miopen_backward));
    /* Only the first gets a derivative. */
    for (const std::string name : {"batch_norm", "batch_norm_forward"}) {
        const std::string schema =
            name + "(Tensor x, Tensor? scale, Tensor? bias, Tensor? residual, "
                   "Tensor(a!)? running_mean, Tensor(b!)? running_var, float momentum, "
                   "float epsilon, str? activation, str? group) -> (Tensor, Tensor, Tensor)";
        define(schema.c_str(), boxed(own_forward));
    }
    define("batch_norm_backward(Tensor dy, Tensor x, Tensor? scale, Tensor? bias, Tensor mean, "
           "Tensor inv_std, str? activation, str? group) -> (Tensor, Tensor, Tensor)",
           boxed(own_backward));
    define("batch_norm_inference(Tensor x, Tensor? scale, Tensor? bias, Tensor running_mean, "
           "Tensor running_var, float epsilon, bool relu) -> Tensor",
           boxed(own_inference));
    define("normalize(Tensor x, Tensor? scale, Tensor? bias, Tensor? residual, Tensor mean, "
           "Tensor variance, float epsilon, str? activation) -> Tensor",
           boxed(own_normalize));
}

} // namespace kiln::batchnorm
