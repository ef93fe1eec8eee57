#include "call.hpp"

#include "plans.hpp"
#include "tally.hpp"

#include <c10/core/Allocator.h>
#include <c10/core/DeviceGuard.h>

/* From PyTorch's stable C interface, which has this name on ROCm too, and needs no vendor's
 * header. */
extern "C" int32_t aoti_torch_get_current_cuda_stream(int32_t device_index, void **stream);

namespace kiln {
namespace {

kiln_dtype dtype_of(const Tensor &tensor) {
    switch (tensor.scalar_type()) {
    case at::kHalf:
        return KILN_F16;
    case at::kBFloat16:
        return KILN_BF16;
    case at::kFloat:
        return KILN_F32;
    case at::kDouble:
        return KILN_F64;
    case at::kByte:
        return KILN_U8;
    case at::kLong:
        return KILN_I64;
    default:
        return KILN_NO_DTYPE;
    }
}

kiln_stream current_stream([[maybe_unused]] c10::Device device) {
    void *stream = nullptr;
    if constexpr (KILN_TORCH_GPU) {
        TORCH_CHECK(aoti_torch_get_current_cuda_stream(device.index(), &stream) == 0,
                    "Kiln: PyTorch has no stream for ", device);
    }
    return stream;
}

/* Null if the instance should run. With `needs_tf32`, PyTorch's kernel would use TF32. */
const char *why_too_slow(std::string_view instance, bool needs_tf32) {
    if (runs_slow_instances) {
        return nullptr;
    }
    if (instance.find("_general") != instance.npos) {
        return "only a general instance takes it, and those are slow";
    }
    if (needs_tf32 && instance.find("tf32") == instance.npos) {
        return "TF32 is allowed, and Kiln's instance for it does not use that";
    }
    return nullptr;
}

} // namespace

kiln_tensor describe(const Tensor &tensor) {
    kiln_tensor described = {};
    if (tensor.defined() && tensor.dim() <= KILN_MAX_RANK) {
        described.dtype = dtype_of(tensor);
        described.rank = static_cast<int32_t>(tensor.dim());
        std::ranges::copy(tensor.sizes(), described.lengths);
        std::ranges::copy(tensor.strides(), described.strides);
    }
    return described;
}

void UntypedCall::bind(kiln_tensor &described, const void *&buffer, const Tensor &tensor) {
    if (!tensor.defined()) {
        return;
    }
    described = describe(tensor);
    /* The library sees only pointers, so it cannot tell that one is of the wrong device. */
    if (tensor.device().type() != device_type && !tensor.is_meta()) {
        fault = wrong_device;
    } else if (tensor.device() != input.device()) {
        fault = "the tensors are on different devices";
    } else if (described.dtype == KILN_NO_DTYPE) {
        fault = "a tensor has a type or a rank that Kiln lacks";
    } else {
        buffer = tensor.const_data_ptr();
        address_bits |= reinterpret_cast<uintptr_t>(buffer);
    }
}

void UntypedCall::bind(kiln_tensor &described, void *&buffer, const Tensor &tensor) {
    /* This gives a lazy clone its own memory, so it comes before the address is looked at. */
    buffer = tensor.defined() ? tensor.mutable_data_ptr() : nullptr;
    const void *same = nullptr;
    bind(described, same, tensor);
}

bool UntypedCall::give_up(std::string_view reason) const {
    TORCH_CHECK(otherwise == Otherwise::pytorch, "Kiln: ", operation, ": ", reason);
    count_call(operation, Place::pytorch, reason, input);
    return false;
}

bool UntypedCall::launch(std::string_view problem, Planner plan, Runner run) const {
    if (fault != nullptr) {
        return give_up(fault);
    }
    const c10::Device device = input.device();
    const c10::DeviceGuard guard(device);
    const int32_t alignment = static_cast<int32_t>(address_bits & -address_bits);
    thread_local std::string key;
    key.assign(operation).append(bytes_of(device.index())).append(bytes_of(alignment));
    const auto found = find_plan(key.append(problem), [&](kiln_plan **made) {
        const kiln_plan_options options = {.size = sizeof options, .alignment = alignment};
        return plan(&options, made);
    });
    if (!found->plan) {
        return give_up(found->refusal);
    }
    const char *too_slow = why_too_slow(found->instance, needs_tf32);
    if (too_slow != nullptr && (otherwise == Otherwise::pytorch || device.is_meta())) {
        return give_up(too_slow);
    }
    if (device.is_meta()) {
        planned_microseconds += found->estimated_microseconds;
        return true;
    }
    /* PyTorch's allocator reuses memory in stream order, so the workspace may be dropped as soon as
     * the work is enqueued. During a capture it comes from the graph's own pool. */
    const size_t bytes = kiln_plan_workspace_bytes(found->plan.get());
    const c10::DataPtr workspace =
        bytes != 0 ? c10::GetAllocator(device_type)->allocate(bytes) : c10::DataPtr();
    const kiln_status status =
        run(found->plan.get(), workspace.get(), bytes, current_stream(device));
    if (status == KILN_INVALID_ARGUMENT) {
        return give_up(kiln_last_error());
    }
    TORCH_CHECK(status == KILN_OK, "Kiln: ", operation, ": ", kiln_last_error());
    count_call(operation, Place::kiln, found->instance, input);
    return true;
}

} // namespace kiln
