#pragma once

#include <list>

#include "jit/cpu/code.hpp"

namespace cojvm::jit {

/// Owns the compiler's records of methods, and all their code. Calls must not overlap.
class CodeStore {
 public:
  MethodState& state_of(vm::Method& method);
  Unit& unit_of(vm::Method& method, std::optional<std::uint32_t> loop_header);
  /// Code to be compiled, which counts as in use until `finish`. One at a time.
  Code& begin(Unit& unit, CodeObserver& observer, Effort effort);
  /// The code is dropped if it has no instructions.
  void finish();

  /// Withdraws the method's code that has this site, unless it has been replaced.
  void discard(vm::Method& method, const vm::CodeSite& site);

  /// These three are as in vm::WeakTable. A method whose code has built in something dead goes back to the interpreter.
  void visit_weak_roots(const heap::ObjectVisitor& visit) const;
  void visit_roots_in_use(const heap::NativePointers& pointers, const heap::ObjectVisitor& visit) const;
  void forget(const vm::Deaths& deaths);

  bool has_garbage() const { return !garbage_.empty(); }
  /// Code that no thread will run again.
  std::list<Code> take_garbage() { return std::exchange(garbage_, {}); }

 private:
  std::list<MethodState> methods_;
  /// Code moves from each of these to the next.
  std::list<Code> compiling_;
  std::list<Code> usable_;
  std::list<Code> retired_;
  std::list<Code> garbage_;
};

}  // namespace cojvm::jit
