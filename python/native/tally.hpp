/* Counts what ran where and why, for kiln_torch.report(). */
#pragma once

#include <ATen/core/Tensor.h>
#include <map>
#include <string>
#include <tuple>

namespace kiln {

enum class Place { kiln, pytorch };

struct Count {
    int64_t calls = 0;
    std::string example; /* the first call's input, as in "BFloat16 [8, 3, 224, 224]" */
};

/* By operation, place and reason. Kiln's reason is the name of the instance that ran. */
using Tally = std::map<std::tuple<std::string, Place, std::string>, Count, std::less<>>;

void count_call(std::string_view operation, Place place, std::string_view reason,
                const at::Tensor &input);

/* The calls since the last time. */
Tally take_tally();

} // namespace kiln
