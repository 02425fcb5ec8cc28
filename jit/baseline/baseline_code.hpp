#pragma once

// Baseline code is a method's bytecode, instruction by instruction, on a frame like the interpreter's. It goes on
// filling in the interpreter's profile. Whatever is rare, it leaves to the interpreter, which stands in on the same
// frame until the next backward jump.
//
// It has built in only permanent classes and what its own class has linked to, so it is good for as long as that lives.

#include <atomic>
#include <memory>
#include <span>
#include <vector>

#include "vm/runtime/compiler.hpp"

namespace cojvm::jit {

struct BaselineCode;

class BaselineObserver {
 public:
  virtual ~BaselineObserver() = default;
  /// The code has counted `until_outdated` below zero.
  virtual void baseline_is_outdated(vm::JavaThread& thread, BaselineCode& code) = 0;
};

struct BaselineCode {
  struct Loop {
    std::uint32_t header;
    std::uint32_t offset;
  };

  BaselineCode(vm::Method& method, BaselineObserver& observer) : method(method), observer(observer) {}
  ~BaselineCode();

  vm::Entry entry() const { return reinterpret_cast<vm::Entry>(instructions.data()); }
  vm::BaselineLoop loop_at(std::uint32_t bci) const;

  vm::Method& method;
  BaselineObserver& observer;
  unsigned version = 1;
  /// Threads slow each other down by counting, which is in vain if no other compiler will take the method.
  bool counts = true;
  /// Counted down, racily, at instructions that had not run when the code was made.
  std::int32_t until_outdated = 0;

  std::span<std::byte> instructions;
  std::uint32_t loop_entry_offset = 0;
  /// In order of their headers.
  std::vector<Loop> loops;
};

/// Fills in the instructions and loops of a method that the interpreter has run. False if the depth of its operand
/// stack is not the same on all ways to an instruction, which only subroutines allow. It is no safepoint.
bool generate(BaselineCode& code);

}  // namespace cojvm::jit
