/* The most recently used plans. */
#pragma once

#include <c10/util/FunctionRef.h>
#include <kiln/plan.h>
#include <memory>
#include <string>

namespace kiln {

/* The library's answer to one problem. Refusals are kept too, so that they cost no more. */
struct Plan {
    std::unique_ptr<kiln_plan, decltype(&kiln_plan_destroy)> plan = {nullptr, kiln_plan_destroy};
    std::string instance, refusal; /* one of the two is empty */
    double estimated_microseconds = 0;
};

constexpr size_t most_plans = 2048;

/* `key` holds all that `make` depends on. The result stays valid if the cache drops it. */
std::shared_ptr<const Plan> find_plan(std::string_view key,
                                      c10::function_ref<kiln_status(kiln_plan **)> make);

struct PlanCounts {
    size_t kept, made;
};
PlanCounts count_plans();

} // namespace kiln
