/* One call of the library, on PyTorch's tensors, current stream and allocator. */
#pragma once

#include <ATen/core/Tensor.h>
#include <atomic>
#include <c10/util/FunctionRef.h>
#include <cstring>
#include <kiln/kiln.h>

namespace kiln {

using at::Tensor;

/* PyTorch calls AMD's GPUs "cuda" too. */
constexpr c10::DeviceType device_type = KILN_TORCH_GPU ? c10::kCUDA : c10::kCPU;
constexpr const char *wrong_device =
    KILN_TORCH_GPU ? "a tensor is not on a GPU"
                   : "Kiln was built for the host platform, and a tensor is not on the CPU";

/* Whether to run instances that PyTorch's own kernels would leave far behind. */
inline std::atomic<bool> runs_slow_instances = !KILN_TORCH_GPU;

/* A call on meta tensors is planned for the current device, and not run. It adds the plan's
 * estimate to this, or throws if Kiln would rather not run it. */
inline thread_local double planned_microseconds = 0;

/* What becomes of a problem that Kiln does not take. */
enum class Otherwise { pytorch, error };

/* An undefined tensor is an absent one. */
kiln_tensor describe(const Tensor &tensor);

/* What all operations share. The report shows `input` as its example. */
class UntypedCall {
  public:
    UntypedCall(const char *operation, const Tensor &input, Otherwise otherwise)
        : operation(operation), input(input), otherwise(otherwise) {
    }

    void bind(kiln_tensor &described, const void *&buffer, const Tensor &tensor);
    void bind(kiln_tensor &described, void *&buffer, const Tensor &tensor);

    using Planner = c10::function_ref<kiln_status(const kiln_plan_options *, kiln_plan **)>;
    using Runner = c10::function_ref<kiln_status(const kiln_plan *, void *, size_t, kiln_stream)>;

    /* `problem` is the bytes of all that the planner reads. False: nothing was written, and the
     * report has the reason. */
    bool launch(std::string_view problem, Planner plan, Runner run) const;

    const char *operation;
    bool needs_tf32 = false;

  private:
    bool give_up(std::string_view reason) const;

    const Tensor &input;
    Otherwise otherwise;
    const char *fault = nullptr;
    uintptr_t address_bits = 64; /* the lowest one is the alignment of every buffer */
};

template <class Desc, class Buffers> struct Operation {
    const char *name;
    kiln_status (*plan)(const Desc *, const kiln_plan_options *, kiln_plan **);
    kiln_status (*run)(const kiln_plan *, const Buffers *, void *, size_t, kiln_stream);
};

#define KILN_OPERATION(name)                                                                       \
    Operation<kiln_##name##_desc, kiln_##name##_buffers> {                                         \
        #name, kiln_##name##_plan, kiln_##name##_run                                               \
    }

template <class Value> std::string_view bytes_of(const Value &value) {
    return {reinterpret_cast<const char *>(&value), sizeof value};
}

/* The descriptor's bytes are the plan's key, so it may point only to constants. */
template <class Desc, class Buffers> class Call : public UntypedCall {
  public:
    Call(Operation<Desc, Buffers> functions, const Tensor &input,
         Otherwise otherwise = Otherwise::pytorch)
        : UntypedCall(functions.name, input, otherwise), functions(functions) {
        std::memset(&desc, 0, sizeof desc); /* the padding too */
        desc.size = sizeof desc;
    }

    bool run() const {
        return run_as(bytes_of(desc));
    }

    /* For a descriptor that points to more, whose bytes `problem` then holds too. */
    bool run_as(std::string_view problem) const {
        return run(problem, [&](const kiln_plan *plan, void *space, size_t bytes, void *stream) {
            return functions.run(plan, &buffers, space, bytes, stream);
        });
    }

    bool run(std::string_view problem, Runner runner) const {
        const auto planner = [&](const kiln_plan_options *options, kiln_plan **plan) {
            return functions.plan(&desc, options, plan);
        };
        return launch(problem, planner, runner);
    }

    Desc desc;
    Buffers buffers = {.size = sizeof(Buffers)};

  private:
    Operation<Desc, Buffers> functions;
};

/* An operand has the same name in the descriptor and in the buffers. The tensor's memory must
 * outlive the call. */
#define KILN_BIND(call, name, tensor) call.bind(call.desc.name, call.buffers.name, tensor)

} // namespace kiln
