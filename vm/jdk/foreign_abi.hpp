#pragma once

#include <array>
#include <optional>
#include <vector>

#include "vm/model/value.hpp"

// The library's linker decides where each argument and result of a C function goes. The VM only moves them.
namespace cojvm::vm::jdk {

/// What passes between Java and C in one call. The assembly code knows this layout.
struct CallRegisters {
  /// In the order of their encoding: rax, rcx, rdx, rbx, rsp, rbp, rsi, rdi, r8 and r9.
  std::array<std::uint64_t, 10> integers;
  /// The low halves of xmm0 to xmm7.
  std::array<std::uint64_t, 8> vectors;
  std::uint64_t* stack;
  std::uint64_t stack_words;
  /// What the VM gets or gives for the call, outside the convention.
  std::uint64_t target, return_buffer, captured_state;
};

/// A VMStorage.
struct Storage {
  enum class Kind : std::uint8_t { integer, vector, x87, stack, outside };

  std::uint64_t& in(CallRegisters& registers) const;
  /// In a return buffer.
  std::size_t bytes() const { return kind == Kind::vector ? 16 : 8; }

  Kind kind;
  /// On the stack, an offset in bytes.
  std::uint32_t index;
};

/// One side of a call, as a MethodType and two VMStorage[] describe it.
struct CallPlan {
  struct Argument {
    BasicType type;
    /// None for the offset that follows an array.
    std::optional<Storage> storage;
  };

  CallPlan(Object* method_type, Object* argument_storages, Object* result_storages);

  std::vector<Argument> arguments;
  BasicType result_type;
  /// Several lie in a return buffer.
  std::vector<Storage> results;
};

/// In C, the bits above a narrow value mean nothing.
Value from_register(std::uint64_t bits, BasicType type);
std::uint64_t to_register(Value value, BasicType type);

}  // namespace cojvm::vm::jdk
