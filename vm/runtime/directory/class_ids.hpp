#pragma once

#include <mutex>
#include <vector>

#include "base/check.hpp"
#include "base/ids.hpp"

namespace cojvm::vm {

class ClassIds {
 public:
  ClassId take() {
    const std::lock_guard lock(mutex_);
    if (spare_.empty()) {
      if (++last_ >= kMaxClassIds) base::unsupported(fmt::format("more than {} classes", kMaxClassIds));
      return ClassId{last_};
    }
    const ClassId id = spare_.back();
    spare_.pop_back();
    return id;
  }

  /// For a class that all nodes are unloading.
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
