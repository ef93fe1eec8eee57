/* Registers plain functions with PyTorch's dispatcher.
 *
 * PyTorch's own operators are served at the key BackendSelect. That is below autograd, autocast and
 * every transform, which therefore stay PyTorch's, and just above its kernels, which take whatever
 * is declined. Everything is boxed, because the dispatcher's templates compile slowly. */
#pragma once

#include "call.hpp"

#include <ATen/core/ivalue.h>
#include <torch/library.h>

namespace kiln {

/* An operator's results in order, or the members of its one list. None at all: PyTorch must run it.
 */
using Results = c10::SmallVector<Tensor, 4>;

using Arguments = c10::ArrayRef<c10::IValue>;
using Lengths = at::DimVector;
using Tensors = std::vector<Tensor>;
using Mask = std::array<bool, 3>; /* which gradients are wanted */

using Activation = std::optional<std::string>; /* a function of the catalog */

/* Null for none. It throws if the catalog has no such function. */
const kiln_function *find(const Activation &activation);

/* Leaves a call to PyTorch, and gives the report the reason. */
Results decline(const char *operation, const char *reason, const Tensor &input);

constexpr const char *may_be_invalid = "PyTorch may not accept these arguments";

/* `tensor` if it has the strides of `model`, or else a copy that has. */
Tensor laid_out_like(const Tensor &tensor, const Tensor &model);

/* Only ranks 4 and 5 have a channels-last format. */
at::MemoryFormat format_for(int64_t rank, bool channels_last);

/* Drops the gradients that are not wanted. */
Results only(Mask wanted, Results gradients);

/* The type of all the defined `parameters`, or x's if there is none. Nothing if they differ. */
std::optional<at::ScalarType> shared_type(std::initializer_list<Tensor> parameters,
                                          const Tensor &x);

/* Spreads one value over all the axes, or copies one for each. False if there is another number of
 * them, or one is below `least`. */
bool for_each_axis(const Lengths &values, int64_t axes, int64_t least, int64_t *spread);

/* None is an undefined Tensor, or empty Lengths. Arguments of no interest stay IValues. */
template <class Type> Type unbox(const c10::IValue &value) {
    if constexpr (std::is_same_v<Type, Tensor>) {
        return value.isNone() ? Tensor() : value.toTensor();
    } else if constexpr (std::is_same_v<Type, Lengths>) {
        return value.isNone() ? Lengths() : value.toDimVector();
    } else if constexpr (std::is_same_v<Type, Tensors>) {
        return value.toTensorVector();
    } else if constexpr (std::is_same_v<Type, Mask>) {
        Mask mask = {};
        std::ranges::transform(value.toListRef(), mask.begin(), &c10::IValue::toBool);
        return mask;
    } else {
        return value.to<Type>();
    }
}

using Filter = bool (*)(Arguments);
using Function = std::function<Results(Arguments)>;

template <class... Parameters> Function boxed(Results (*function)(Parameters...)) {
    return [function](Arguments arguments) {
        TORCH_CHECK(arguments.size() == sizeof...(Parameters), "Kiln: an operator has changed");
        return [&]<size_t... index>(std::index_sequence<index...>) {
            return function(unbox<std::decay_t<Parameters>>(arguments[index])...);
        }(std::index_sequence_for<Parameters...>());
    };
}

/* Offers `function` a converted network's calls of aten::NAME, if all their tensors are ordinary
 * ones on Kiln's device. The report lists the other calls under `operation`, unless that is null.
 * A `filter` spares the calls that it rejects the search for their network. */
void serve(const char *name, const char *operation, Function function, Filter filter = nullptr);

/* Defines an operator in the namespace kiln. */
void define(const char *schema, Function function);

namespace batchnorm {
void register_operators();
}
namespace convolution {
void register_operators();
}
namespace elementwise {
/* As tensor.contiguous(format), but by Kiln where that is faster. */
Tensor packed(const Tensor &tensor, at::MemoryFormat format);
void register_operators();
} // namespace elementwise
namespace norms {
void register_operators();
}
namespace pooling {
void register_operators();
}

} // namespace kiln
