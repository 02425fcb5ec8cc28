#include "gpu/kernel/outline.hpp"

#include <llvm/Analysis/ValueTracking.h>

#include "jit/frontend/emitter.hpp"

namespace cojvm::gpu {

llvm::Value* Outline::add_argument(Kernel& kernel, const Argument& argument, std::uint64_t value) {
  if (arguments.size() == kMaxArguments) throw jit::Refusal{"it uses too many variables: split the loop"};
  jit::Emitter ir(function->getEntryBlock().getTerminator());
  llvm::Value* place = ir.at(function->getArg(kArgumentsParameter), arguments.size() * sizeof(vm::Value));
  const auto* object = argument.type == vm::BasicType::reference ? reinterpret_cast<const vm::Object*>(value) : nullptr;
  if (object != nullptr && vm::class_of(object).is_array()) array_lengths[arguments.size()] = object->length;
  kernel.arguments.push_back(argument);
  argument_values.push_back(value);
  return arguments.emplace_back(ir.CreateLoad(ir.stack_type(argument.type), place));
}

llvm::AllocaInst* Outline::add_accumulator(Kernel& kernel, const Accumulator& accumulator) {
  if (accumulations.size() == kMaxReductions) throw jit::Refusal{"it has too many reductions: split the loop"};
  jit::Emitter ir(function->getEntryBlock().getTerminator());
  llvm::Value* place = ir.at(function->getArg(kAccumulatorsParameter), accumulations.size() * sizeof(vm::Value));
  llvm::LoadInst* initial = ir.CreateLoad(ir.stack_type(accumulator.reduction.type), place);
  llvm::AllocaInst* variable = ir.new_variable(initial->getType());
  ir.CreateStore(initial, variable);
  kernel.accumulators.push_back(accumulator);
  accumulations.push_back({variable, initial});
  return variable;
}

void Outline::remove_accesses(Kernel& kernel, const std::set<std::size_t>& numbers) {
  for (const std::size_t number : llvm::reverse(numbers)) {
    accesses.erase(accesses.begin() + number);
    kernel.accesses.erase(kernel.accesses.begin() + number);
  }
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
