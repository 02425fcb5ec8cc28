#pragma once

#include <condition_variable>

#include "base/options.hpp"
#include "jit/code_store.hpp"

namespace cojvm::jit {

class Pipeline;

/// Decides what to compile and when to compile it again. One background thread does the work, hottest unit first; it
/// starts with the first hot method. While it is behind, a method first gets quick code, and is optimised only if that
/// is hot too.
class TieredCompiler final : public vm::Compiler, CodeObserver, vm::WeakTable {
 public:
  explicit TieredCompiler(const base::Options& options) : options_(options) {}

  void prepare(vm::Method& method) override;
  void method_is_hot(vm::JavaThread& thread, vm::Method& method) override;
  vm::OsrEntry loop_is_hot(vm::JavaThread& thread, vm::Method& method, std::uint32_t bci) override;

 private:
  void exit_taken(vm::JavaThread& thread, ExitPoint& exit) override;
  bool quick_code_is_hot(vm::JavaThread& thread, Code& code) override;

  void visit_weak_roots(const heap::ObjectVisitor& visit) override;
  void visit_roots_in_use(const heap::NativePointers& pointers, const heap::ObjectVisitor& visit) override;
  void forget(const vm::Deaths& deaths) override;

  /// These need `mutex_`.
  void request(Unit& unit, std::uint64_t heat);
  Code& take_hottest();

  void wait_if_stressed(vm::JavaThread& thread, Unit& unit);
  [[noreturn]] void serve(vm::JavaThread& thread);
  void await_work(Pipeline& pipeline);
  void compile_hottest(vm::JavaThread& thread, Pipeline& pipeline);

  const base::Options& options_;
  FailedAssumptions failed_;

  /// Never held across a safepoint.
  std::mutex mutex_;
  std::condition_variable queue_changed_;
  CodeStore store_;
  std::vector<Unit*> queue_;

  bool is_started_ = false;
};

}  // namespace cojvm::jit
