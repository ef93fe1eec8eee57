#include "operators.hpp"

#include "scope.hpp"
#include "tally.hpp"

#include <ATen/core/dispatch/Dispatcher.h>
#include <ATen/ops/empty_like.h>
#include <c10/util/ScopeExit.h>

namespace kiln {
namespace {

using c10::DispatchKey;
using c10::DispatchKeySet;

/* The operators that a served one calls, on either side, are PyTorch's. */
thread_local bool is_serving = false;

/* False if the function declined, and the stack is as it was. */
bool call_on_stack(const Function &function, const c10::OperatorHandle &op, c10::Stack &stack) {
    const size_t count = op.schema().arguments().size();
    Results results = function(torch::jit::last(stack, count));
    if (results.empty()) {
        return false;
    }
    torch::jit::drop(stack, count);
    if (op.schema().returns()[0].type()->kind() == c10::TypeKind::ListType) {
        stack.emplace_back(at::TensorList(results));
    } else {
        std::ranges::move(results, std::back_inserter(stack));
    }
    return true;
}

const char *fault_of(const c10::IValue &argument) {
    if (!argument.isTensor() || !argument.toTensor().defined()) {
        return nullptr;
    }
    const Tensor &tensor = argument.toTensor();
    if (tensor.device().type() != device_type) {
        return wrong_device;
    }
    if (tensor.layout() != at::kStrided || tensor.is_nested() || tensor.is_quantized() ||
        tensor.has_names()) {
        return "a tensor is sparse, nested, quantized or named";
    }
    return nullptr;
}

class Served final : public c10::OperatorKernel {
  public:
    Served(std::string_view name, const char *operation, Function function, Filter filter)
        : is_gradient(name.ends_with("_backward")), operation(operation), filter(filter),
          function(std::move(function)) {
    }

    void operator()(const c10::OperatorHandle &op, DispatchKeySet keys, c10::Stack *stack) {
        keys = keys & DispatchKeySet(DispatchKeySet::FULL_AFTER, DispatchKey::BackendSelect);
        /* torch.jit.trace records not a convolution but the operators that do it. */
        const bool is_traced = c10::impl::tls_is_dispatch_key_included(DispatchKey::Tracer);
        const Arguments arguments = torch::jit::last(*stack, op.schema().arguments().size());
        if (is_serving || is_traced || keys.has_backend(c10::BackendComponent::MetaBit) ||
            (filter != nullptr && !filter(arguments)) || !in_converted_network(is_gradient)) {
            op.redispatchBoxed(keys, stack);
            return;
        }
        is_serving = true;
        const auto done = c10::make_scope_exit([] { is_serving = false; });
        if (!are_ordinary(arguments) || !call_on_stack(function, op, *stack)) {
            op.redispatchBoxed(keys, stack);
        }
    }

  private:
    bool are_ordinary(Arguments arguments) const {
        const Tensor &input = arguments[0].toTensor();
        const char *fault = input.numel() == 0 ? "the input is empty" : nullptr;
        for (const c10::IValue &argument : arguments) {
            fault = fault != nullptr ? fault : fault_of(argument);
        }
        if (fault != nullptr && operation != nullptr) {
            decline(operation, fault, input);
        }
        return fault == nullptr;
    }

    bool is_gradient;
    const char *operation;
    Filter filter;
    Function function;
};

class Defined final : public c10::OperatorKernel {
  public:
    explicit Defined(Function function) : function(std::move(function)) {
    }

    void operator()(const c10::OperatorHandle &op, DispatchKeySet, c10::Stack *stack) {
        call_on_stack(function, op, *stack);
    }

  private:
    Function function;
};

} // namespace

const kiln_function *find(const Activation &activation) {
    const kiln_function *function = nullptr;
    TORCH_CHECK(!activation || kiln_function_find(activation->c_str(), &function) == KILN_OK,
                "Kiln: ", kiln_last_error());
    return function;
}

Results decline(const char *operation, const char *reason, const Tensor &input) {
    count_call(operation, Place::pytorch, reason, input);
    return {};
}

Tensor laid_out_like(const Tensor &tensor, const Tensor &model) {
    if (tensor.sizes() != model.sizes()) {
        return tensor; /* The library refuses it, with the lengths in its message. */
    }
    for (int64_t axis = 0; axis < model.dim(); axis++) {
        if (model.size(axis) > 1 && tensor.stride(axis) != model.stride(axis)) {
            return at::empty_like(model, tensor.options()).copy_(tensor);
        }
    }
    return tensor;
}

at::MemoryFormat format_for(int64_t rank, bool channels_last) {
    const auto last = rank == 4 ? at::MemoryFormat::ChannelsLast : at::MemoryFormat::ChannelsLast3d;
    return channels_last ? last : at::MemoryFormat::Contiguous;
}

Results only(Mask wanted, Results gradients) {
    for (size_t index = 0; index < gradients.size(); index++) {
        if (!wanted.at(index)) {
            gradients[index].reset();
        }
    }
    return gradients;
}

std::optional<at::ScalarType> shared_type(std::initializer_list<Tensor> parameters,
                                          const Tensor &x) {
    std::optional<at::ScalarType> type;
    for (const Tensor &parameter : parameters) {
        if (parameter.defined()) {
            if (type && *type != parameter.scalar_type()) {
                return std::nullopt;
            }
            type = parameter.scalar_type();
        }
    }
    return type.value_or(x.scalar_type());
}

bool for_each_axis(const Lengths &values, int64_t axes, int64_t least, int64_t *spread) {
    if (values.size() != 1 && std::ssize(values) != axes) {
        return false;
    }
    for (int64_t axis = 0; axis < axes; axis++) {
        spread[axis] = values[values.size() == 1 ? 0 : axis];
    }
    return std::ranges::min(values) >= least;
}

void serve(const char *name, const char *operation, Function function, Filter filter) {
    static auto &library = *new torch::Library(torch::Library::IMPL, "aten",
                                               DispatchKey::BackendSelect, __FILE__, __LINE__);
    library.impl(name, torch::CppFunction::makeFromBoxedFunctor(
                           std::make_unique<Served>(name, operation, std::move(function), filter)));
}

void define(const char *schema, Function function) {
    static auto &library =
        *new torch::Library(torch::Library::FRAGMENT, "kiln", std::nullopt, __FILE__, __LINE__);
    auto kernel =
        torch::CppFunction::makeFromBoxedFunctor(std::make_unique<Defined>(std::move(function)));
    library.def(schema, {at::Tag::pt2_compliant_tag});
    library.impl(std::string(schema, std::strchr(schema, '(')).c_str(),
                 torch::dispatch(DispatchKey::CompositeExplicitAutograd, std::move(kernel)));
}

} // namespace kiln
