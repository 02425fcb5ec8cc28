#pragma once

#include <atomic>
#include <cstdint>
#include <map>
#include <string>

namespace cojvm::base {

/// A per-node statistic. Define it at namespace scope; `--stats` reports it under its name.
class Counter {
 public:
  explicit Counter(const char* name) noexcept;
  void add(std::uint64_t amount = 1) { value_.fetch_add(amount, std::memory_order_relaxed); }
  std::uint64_t value() const { return value_.load(std::memory_order_relaxed); }

  static std::map<std::string, std::uint64_t> snapshot();

 private:
  const char* name_;
  Counter* next_;
  std::atomic<std::uint64_t> value_{0};
};

}  // namespace cojvm::base
