#pragma once

#include <map>
#include <mutex>

#include "vm/interpreter/cell.hpp"
#include "vm/runtime/classes/link_records.hpp"
#include "vm/runtime/classes/unloading.hpp"

namespace cojvm::gpu {

/// A method that this node has made from one of the program's. It has the original's owner and number.
struct MadeMethod {
  MadeMethod() = default;
  ~MadeMethod() {
    vm::forget_dynamic_sites(method);
    delete[] method.cells.load();
  }
  MadeMethod(const MadeMethod&) = delete;
  MadeMethod& operator=(const MadeMethod&) = delete;

  vm::Method method;
};

/// Keeps such methods as long as their classes live.
template <typename Key, std::derived_from<MadeMethod> Made>
class MadeMethods final : vm::WeakTable {
 public:
  vm::Method& get(const Key& key, auto&&... arguments) {
    const std::lock_guard lock(mutex_);
    dead_.clear();
    return live_.try_emplace(key, arguments...).first->second.method;
  }

 private:
  // The compiler's tables may yet look at them in this collection.
  void forget(const vm::Deaths& deaths) override {
    const std::lock_guard lock(mutex_);
    for (auto next = live_.begin(); next != live_.end();) {
      if (const auto one = next++; deaths.include(*one->second.method.owner)) dead_.push_back(live_.extract(one));
    }
  }

  std::mutex mutex_;
  std::map<Key, Made> live_;
  std::vector<typename std::map<Key, Made>::node_type> dead_;
};

}  // namespace cojvm::gpu
