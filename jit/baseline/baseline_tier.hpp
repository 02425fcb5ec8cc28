#pragma once

#include <list>
#include <mutex>

#include "base/options.hpp"
#include "jit/baseline/baseline_code.hpp"
#include "vm/runtime/classes/unloading.hpp"

namespace cojvm::jit {

/// Makes and owns baseline code. The thread that finds a method warm compiles it on the spot.
class BaselineTier final : BaselineObserver, vm::WeakTable {
 public:
  explicit BaselineTier(const base::Options& options) : options_(options) {}

  /// The newest version; null if there is none.
  static BaselineCode* code_of(const vm::Method& method) {
    return static_cast<BaselineCode*>(method.baseline_code.load(std::memory_order_acquire));
  }

  /// Calls go to baseline code from now on, unless they go to better code. Returns whether that code is new. A thread
  /// that is short of stack leaves it to a later call.
  bool provide(vm::JavaThread& thread, vm::Method& method);
  /// For a method that will get no better code.
  void stop_counting(vm::Method& method);

 private:
  void baseline_is_outdated(vm::JavaThread& thread, BaselineCode& code) override;
  void forget(const vm::Deaths& deaths) override;

  void replace(vm::Method& method, BaselineCode* earlier, bool counts);

  const base::Options& options_;
  /// Never held across a safepoint.
  std::mutex mutex_;
  std::list<BaselineCode> all_;
};

}  // namespace cojvm::jit
