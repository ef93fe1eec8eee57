/* What follows a convolution's sums in the same call. kiln/fusion.h has the meaning. */
#pragma once

#include "call.hpp"

namespace kiln {

struct Fusion {
    const kiln_function *after = nullptr;
    at::TensorList inputs = {}, sums = {}; /* the function's further inputs and outputs */
    at::TensorList statistics = {};        /* none, or the mean and the variance */
};

/* Runs a call whose own operands are bound. */
template <class Desc, class Buffers>
bool run_fused(Call<Desc, Buffers> &call, const Fusion &given) {
    TORCH_CHECK(given.after != nullptr || given.inputs.empty(), "Kiln: inputs need a function");
    if (given.after == nullptr && given.statistics.empty()) {
        return call.run();
    }
    const size_t input_count = given.inputs.size(), count = input_count + given.sums.size();
    c10::SmallVector<kiln_tensor, 8> tensors(count);
    c10::SmallVector<const void *, 8> inputs(input_count);
    c10::SmallVector<void *, 4> sums(given.sums.size());
    for (size_t index = 0; index < input_count; index++) {
        call.bind(tensors[index], inputs[index], given.inputs[index]);
    }
    for (size_t index = 0; index < sums.size(); index++) {
        call.bind(tensors[input_count + index], sums[index], given.sums[index]);
    }
    kiln_fusion fusion = {.size = sizeof fusion};
    kiln_fusion_buffers buffers = {.size = sizeof buffers};
    if (!given.statistics.empty()) {
        call.bind(fusion.mean, buffers.mean, given.statistics[0]);
        call.bind(fusion.variance, buffers.variance, given.statistics[1]);
    }
    if (given.after != nullptr) {
        fusion.after = {given.after->name, tensors.data(), input_count,
                        tensors.data() + input_count, sums.size()};
        buffers.after = {inputs.data(), sums.data()};
    }

    /* The key is taken while the descriptor still points to nothing. */
    std::string key(bytes_of(call.desc));
    key.append(bytes_of(given.after)).append(bytes_of(fusion.mean.dtype));
    key.append(reinterpret_cast<const char *>(tensors.data()), tensors.size_in_bytes());
    call.desc.fusion = &fusion;
    call.buffers.fusion = &buffers;
    return call.run_as(key);
}

} // namespace kiln
