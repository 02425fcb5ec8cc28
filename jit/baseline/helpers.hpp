#pragma once

// What baseline code calls, with its position saved.

#include "jit/baseline/baseline_code.hpp"
#include "vm/interpreter/interpreter.hpp"
#include "vm/interpreter/profile.hpp"

namespace cojvm::jit::baseline {

enum class Detour : std::uint8_t {
  rare,     ///< An exception is pending, or the instruction needs more than the code has for it.
  missing,  ///< The instruction had not run when the code was made.
  loop,     ///< A backward jump has found a poll, or the method hot.
};

vm::StandInResult take_detour(vm::JavaThread& thread, vm::InterpretedFrame& frame, Detour reason,
                              BaselineCode& code) noexcept;

/// Null if the call must fail.
vm::Method* select_and_note(ClassId receiver, vm::Method& resolved, vm::TypeProfile& profile) noexcept;
std::int32_t test_and_note(ClassId id, const vm::Class& wanted, vm::TypeProfile& profile) noexcept;

vm::Object* allocate_nested(vm::JavaThread& thread, vm::Class* klass, const vm::Value* lengths,
                            std::int32_t count) noexcept;

/// Functions of the thread, an address and any Value to store, for accesses that take a token.
const void* ordered_load(vm::BasicType type);
const void* ordered_store(vm::BasicType type);

}  // namespace cojvm::jit::baseline
