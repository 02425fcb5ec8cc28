#pragma once

#include <mutex>
#include <optional>
#include <vector>

#include "base/ids.hpp"

namespace cojvm::vm {

class ClassIds {
 public:
  /// Empty if all are in use.
  std::optional<ClassId> take() {
    const std::lock_guard lock(mutex_);
    if (spare_.empty()) return last_ + 1 < kMaxClassIds ? std::optional(ClassId{++last_}) : std::nullopt;
    const ClassId id = spare_.back();
    spare_.pop_back();
    return id;
  }

  /// For a class that all nodes are unloading, or that was never made.
  void give_back(ClassId id) {
    const std::lock_guard lock(mutex_);
    spare_.push_back(id);
  }

 private:
  std::mutex mutex_;
  std::uint32_t last_ = 0;
  std::vector<ClassId> spare_;
};

}  // namespace cojvm::vm
