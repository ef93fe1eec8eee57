#include "plans.hpp"

#include <c10/util/Exception.h>
#include <list>
#include <mutex>
#include <unordered_map>

namespace kiln {
namespace {

struct Cache {
    using Entries = std::list<std::pair<std::string, std::shared_ptr<const Plan>>>;

    std::mutex mutex;
    Entries by_last_use;
    std::unordered_map<std::string_view, Entries::iterator> by_key; /* views of the entries' keys */
    size_t made = 0;
};
Cache &cache = *new Cache;

/* A bad file there is the user's to hear of, and no reason to leave everything to PyTorch. */
bool blames_environment(std::string_view message) {
    return message.starts_with("KILN_LOG") || message.ends_with("(from KILN_TUNINGS)");
}

std::shared_ptr<const Plan> make_plan(c10::function_ref<kiln_status(kiln_plan **)> make) {
    auto result = std::make_shared<Plan>();
    kiln_plan *plan = nullptr;
    const kiln_status status = make(&plan);
    if ((status == KILN_INVALID_ARGUMENT || status == KILN_UNSUPPORTED) &&
        !blames_environment(kiln_last_error())) {
        result->refusal = kiln_last_error();
        return result;
    }
    TORCH_CHECK(status == KILN_OK, "Kiln: ", kiln_last_error());
    result->plan.reset(plan);
    kiln_plan_info info = {.size = sizeof info};
    TORCH_CHECK(kiln_plan_get_info(plan, &info) == KILN_OK, "Kiln: ", kiln_last_error());
    result->instance = info.instance;
    result->estimated_microseconds = info.estimated_microseconds;
    return result;
}

} // namespace

std::shared_ptr<const Plan> find_plan(std::string_view key,
                                      c10::function_ref<kiln_status(kiln_plan **)> make) {
    const std::lock_guard guard(cache.mutex);
    Cache::Entries &entries = cache.by_last_use;
    if (const auto found = cache.by_key.find(key); found != cache.by_key.end()) {
        entries.splice(entries.begin(), entries, found->second);
        return entries.front().second;
    }
    entries.emplace_front(key, make_plan(make));
    cache.by_key.emplace(entries.front().first, entries.begin());
    cache.made++;
    if (entries.size() > most_plans) {
        cache.by_key.erase(entries.back().first);
        entries.pop_back();
    }
    return entries.front().second;
}

PlanCounts count_plans() {
    const std::lock_guard guard(cache.mutex);
    return {cache.by_last_use.size(), cache.made};
}

} // namespace kiln
