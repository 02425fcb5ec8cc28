#pragma once

#include <condition_variable>

#include "base/options.hpp"
#include "jit/baseline/baseline_tier.hpp"
#include "jit/code_store.hpp"
#include "jit/sharing/ledger.hpp"

namespace cojvm::jit {

class Pipeline;

/// Decides what to compile and when to compile it again. A method moves on to the next tier once it has spent about as
/// long in its present one as that would take to compile it. One background thread makes the quick and the full code,
/// hottest unit first; it starts with the first hot method. Nodes take each other's code, and never compile one unit at
/// the same time.
class TieredCompiler final : public vm::Compiler, CodeObserver, vm::WeakTable {
 public:
  explicit TieredCompiler(const base::Options& options) : options_(options), baseline_(options) {}

  void prepare(vm::Method& method) override;
  void method_is_hot(vm::JavaThread& thread, vm::Method& method) override;
  vm::OsrEntry loop_is_hot(vm::JavaThread& thread, vm::Method& method, std::uint32_t bci, bool has_operands) override;
  vm::BaselineLoop baseline_loop(vm::JavaThread& thread, vm::Method& method, std::uint32_t bci,
                                 bool needs_frame) override;
  void expect_yields(vm::Method& method) override;
  void discard_code(vm::Method& method, const vm::CodeSite& obstacle) override;

 private:
  void exit_taken(vm::JavaThread& thread, ExitPoint& exit) override;
  bool quick_code_is_hot(vm::JavaThread& thread, Code& code) override;

  void visit_weak_roots(const heap::ObjectVisitor& visit) override;
  void visit_roots_in_use(const heap::NativePointers& pointers, const heap::ObjectVisitor& visit) override;
  void forget(const vm::Deaths& deaths) override;

  /// Whether the report has only brought the method its baseline code.
  bool leave_interpreter(vm::JavaThread& thread, vm::Method& method);

  // compiler_thread.cpp
  /// These need `mutex_`.
  void request(Unit& unit, std::uint64_t heat);
  bool start_thread();
  void dequeue(Unit& unit);
  void install(Code& code);

  void wait_if_stressed(vm::JavaThread& thread, Unit& unit);
  [[noreturn]] void serve(vm::JavaThread& thread);
  void await_work();
  void compile_hottest(vm::JavaThread& thread, Pipeline& pipeline);
  /// Returns whether it has made code.
  bool compile(vm::JavaThread& thread, Pipeline& pipeline, Unit& unit);

  // sharing/exchange.cpp
  /// Has the compiler's thread look for code that another node has made.
  void inquire(vm::Method& method);
  /// Fetches what other nodes have, or else compiles what none is working on. Returns whether there was either.
  bool work_with_cluster(vm::JavaThread& thread, Pipeline& pipeline);
  void fetch(vm::JavaThread& thread, UnitName name, const Advice& advice);
  static base::Bytes hand_out(vm::JavaThread& thread, UnitName name);

  const base::Options& options_;
  BaselineTier baseline_;
  FailedAssumptions failed_;

  /// Never held across a safepoint.
  std::mutex mutex_;
  std::condition_variable queue_changed_;
  CodeStore store_;
  /// A unit stays in it while it is compiled.
  std::vector<Unit*> queue_;
  std::vector<vm::Method*> inquiries_;
  /// Before the ledger is asked again. It grows while that is in vain, and ends with each new request.
  std::chrono::milliseconds pause_{0};
  bool is_started_ = false;
};

}  // namespace cojvm::jit
