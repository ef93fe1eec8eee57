#include "tally.hpp"

#include <mutex>

namespace kiln {
namespace {

/* The library's reasons quote lengths, so there is no end to them. */
constexpr size_t most_reasons = 1000;

std::mutex tally_mutex;
Tally &tally = *new Tally;

} // namespace

void count_call(std::string_view operation, Place place, std::string_view reason,
                const at::Tensor &input) {
    const std::lock_guard guard(tally_mutex);
    auto found = tally.find(std::tuple(operation, place, reason));
    if (found == tally.end()) {
        const Tally::key_type key(operation, place,
                                  tally.size() < most_reasons ? reason : "too many to list");
        const std::string lengths = input.is_nested() ? "nested" : c10::str(input.sizes());
        found = tally.emplace(key, Count{0, c10::str(input.scalar_type(), " ", lengths)}).first;
    }
    found->second.calls++;
}

Tally take_tally() {
    const std::lock_guard guard(tally_mutex);
    return std::exchange(tally, {});
}

} // namespace kiln
