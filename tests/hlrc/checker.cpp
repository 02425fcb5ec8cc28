#include "tests/hlrc/checker.hpp"

#include <fmt/core.h>

#include <algorithm>

namespace cojvm::test {

void Clock::join(const Clock& other) {
  steps.resize(std::max(steps.size(), other.steps.size()));
  for (std::size_t thread = 0; thread < other.steps.size(); ++thread) {
    steps[thread] = std::max(steps[thread], other.steps[thread]);
  }
}

void Checker::write(unsigned thread, Location location, std::uint64_t value) {
  ++clocks_[thread].steps[thread];
  writes_[location].push_back({thread, value, clocks_[thread]});
}

const Clock* Checker::read(unsigned thread, Location location, std::uint64_t value) const {
  static const std::vector<Write> kNone;
  const auto found = writes_.find(location);
  const std::vector<Write>& writes = found == writes_.end() ? kNone : found->second;
  const auto is_known = [&](const Write& write) { return write.happens_before(clocks_[thread]); };
  if (value == 0 && std::ranges::none_of(writes, is_known)) return nullptr;
  for (auto seen = writes.begin(); seen != writes.end(); ++seen) {
    const auto hides = [&](const Write& later) { return seen->happens_before(later.clock) && is_known(later); };
    if (seen->value != value || std::any_of(seen + 1, writes.end(), hides)) continue;
    return std::ranges::count(writes, value, &Write::value) == 1 ? &seen->clock : nullptr;
  }
  throw Violation(fmt::format("thread {} read {:#x} at {:#x}, which no visible write stored", thread, value, location));
}

void Checker::read_latest(unsigned thread, Location location, std::uint64_t value) const {
  const auto found = writes_.find(location);
  const std::uint64_t latest = found == writes_.end() ? 0 : found->second.back().value;
  if (value != latest) {
    throw Violation(
        fmt::format("thread {} read {:#x} at {:#x}, and not the latest {:#x}", thread, value, location, latest));
  }
}

}  // namespace cojvm::test
