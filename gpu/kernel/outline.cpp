#include "gpu/kernel/outline.hpp"

#include <llvm/Analysis/ValueTracking.h>

#include "jit/frontend/emitter.hpp"

namespace cojvm::gpu {

llvm::Value* Outline::add_argument(Kernel& kernel, const Argument& argument, std::uint64_t value) {
  if (arguments.size() == kMaxArguments) throw jit::Refusal{"uses too many variables"};
  jit::Emitter ir(function->getEntryBlock().getTerminator());
  llvm::Value* place = ir.at(function->getArg(kArgumentsParameter), arguments.size() * sizeof(vm::Value));
  kernel.arguments.push_back(argument);
  argument_values.push_back(value);
  return arguments.emplace_back(ir.CreateLoad(ir.stack_type(argument.type), place));
}

std::optional<std::uint32_t> Outline::argument_number(const llvm::Value* value) const {
  const auto found = std::ranges::find(arguments, value);
  return found != arguments.end() ? std::optional<std::uint32_t>(found - arguments.begin()) : std::nullopt;
}

Memory memory_of(const llvm::Value* pointer) {
  llvm::SmallVector<const llvm::Value*> objects;
  llvm::getUnderlyingObjects(pointer, objects, nullptr, /*MaxLookup=*/0);
  const std::size_t own = llvm::count_if(objects, llvm::IsaPred<llvm::AllocaInst, llvm::Argument>);
  return own == 0 ? Memory::heap : own == objects.size() ? Memory::own : Memory::either;
}

}  // namespace cojvm::gpu
