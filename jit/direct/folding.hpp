#pragma once

// Which instructions need no code of their own. Every integer is kept zero-extended to 64 bits, so widening one is
// free.

#include <llvm/ADT/STLFunctionalExtras.h>
#include <llvm/IR/Instructions.h>

namespace cojvm::jit::direct {

/// The value that has the same bits, behind any free conversions.
llvm::Value* root_of(llvm::Value* value);

/// Whether the instruction is a free conversion, or is done by those that use it.
bool is_folded(llvm::Instruction& instruction);

/// `base + (index << shift) + offset`
struct Address {
  llvm::Value* base;
  llvm::Value* index = nullptr;
  unsigned shift = 0;
  std::int32_t offset = 0;
};

Address address_of(llvm::Value* pointer);
/// For an address that is computed by itself. The base may be another such step.
Address step_of(llvm::GetElementPtrInst& step);

/// Shows the values that must be at hand to use this one: results and arguments, but no constants.
void for_each_input(llvm::Value* value, llvm::function_ref<void(llvm::Value*)> visit);

/// Of a value in a register. Refuses any type that fits none.
unsigned bytes_of(const llvm::Type* type);

}  // namespace cojvm::jit::direct
