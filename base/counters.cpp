#include "base/counters.hpp"

#include <utility>

namespace cojvm::base {
namespace {
constinit Counter* first_counter = nullptr;
}

Counter::Counter(const char* name) noexcept : name_(name), next_(std::exchange(first_counter, this)) {}

std::map<std::string, std::uint64_t> Counter::snapshot() {
  std::map<std::string, std::uint64_t> values;
  for (const Counter* counter = first_counter; counter != nullptr; counter = counter->next_) {
    values[counter->name_] += counter->value();
  }
  return values;
}

}  // namespace cojvm::base
