// The methods of cojvm.BlockThread, in a block kernel.

#include "gpu/kernel/entry_points.hpp"
#include "gpu/kernel/kernel_translator.hpp"

namespace cojvm::gpu {

using jit::Operand;
using llvm::Value;
using vm::BasicType;

namespace {

/// As in Blocks.runThread.
constexpr unsigned kThreadLocal = 3;

using Names = std::array<std::string_view, 3>;
constexpr Names kThreadIndices{"x", "y", "z"};
constexpr Names kBlockIndices{"blockX", "blockY", "blockZ"};
constexpr Names kBlockSizes{"width", "height", "depth"};
constexpr Names kGridSizes{"gridWidth", "gridHeight", "gridDepth"};

std::optional<unsigned> axis_of(const Names& names, std::string_view name) {
  const auto* found = std::ranges::find(names, name);
  return found != names.end() ? std::optional<unsigned>(found - names.begin()) : std::nullopt;
}

}  // namespace

// Each shape of a block gets code of its own, and any grid will do.
void KernelTranslator::enter_block_kernel() {
  const Operand thread = path_.slots[1 + kThreadLocal];
  const auto size = [&](std::string_view name) {
    return load_field(thread, *class_of(thread)->declared_field(name, "I")).value;
  };
  for (unsigned axis = 0; axis < kernel_.block.size(); ++axis) {
    kernel_.block[axis] = llvm::cast<llvm::ConstantInt>(specialize_number(size(kBlockSizes[axis])))->getZExtValue();
    kernel_.grid_arguments[axis] = *outline_.argument_number(size(kGridSizes[axis]));
  }
  kernel_.traits.is_indivisible = true;
  outline_.function->setConvergent();
}

bool KernelTranslator::call_block_thread(const vm::Method& method, jit::Arguments& arguments) {
  if (method.owner->name != "cojvm/BlockThread") return false;
  const auto position = [&](bool is_of_block, unsigned axis) {
    return ir_.call_named(kPositionName, ir_.getInt32Ty(), {ir_.getInt32(is_of_block), ir_.getInt32(axis)},
                          llvm::MemoryEffects::none());
  };
  if (const std::optional<unsigned> axis = axis_of(kThreadIndices, method.name)) {
    push(kernel_.block[*axis] == 1 ? static_cast<Value*>(ir_.getInt32(0)) : position(false, *axis));
  } else if (const std::optional<unsigned> of_block = axis_of(kBlockIndices, method.name)) {
    push(position(true, *of_block));
  } else if (const std::optional<unsigned> of_size = axis_of(kBlockSizes, method.name)) {
    push(ir_.getInt32(kernel_.block[*of_size]));
  } else if (const std::optional<unsigned> of_grid = axis_of(kGridSizes, method.name)) {
    push(outline_.arguments[kernel_.grid_arguments[*of_grid]]);
  } else if (method.name == "barrier") {
    ir_.call_named(kBarrierName, ir_.getVoidTy(), {}, llvm::MemoryEffects::unknown())
        ->getCalledFunction()
        ->setConvergent();
  } else if (method.name.starts_with("shared")) {
    push(shared_array(BasicType{method.descriptor.back()}, arguments[1].value));
  } else if (method.name.starts_with("atomic")) {
    update_atomically(method.name, arguments, method.result_type);
  } else {
    return false;
  }
  return true;
}

Operand KernelTranslator::shared_array(BasicType type, Value* length) {
  constexpr std::uint64_t kAlignment = 16;
  for (const Activation* activation = top_; activation->caller != nullptr; activation = activation->caller) {
    if (activation->flow.loop_depth(activation->bci) != 0)
      refuse("asks for a shared array in a loop", "ask once, before it");
  }
  const auto* fixed = llvm::dyn_cast_or_null<llvm::ConstantInt>(specialize_number(length));
  if (fixed == nullptr || fixed->isNegative())
    refuse("asks for a shared array whose length is negative, or not the same in all threads");
  std::vector<SharedArray>& arrays = kernel_.shared_arrays;
  const std::uint64_t used = arrays.empty() ? 0 : arrays.back().offset + heap::kHeaderBytes + arrays.back().bytes;
  const std::uint64_t elements = llvm::alignTo(used + heap::kHeaderBytes, kAlignment);
  const std::uint64_t bytes = fixed->getZExtValue() * vm::bytes_of(type);
  if (elements + bytes > kSharedBytes) refuse("asks for more than 48 KiB of shared arrays", "use smaller tiles");
  vm::Class& klass = vm::primitive_array_class(type);
  arrays.push_back({static_cast<std::uint32_t>(elements - heap::kHeaderBytes), klass.id,
                    static_cast<std::int32_t>(fixed->getZExtValue()), static_cast<std::uint32_t>(bytes)});
  return known_object(ir_.at(outline_.function->getArg(kAccumulatorsParameter), arrays.back().offset), klass);
}

// The arguments are the thread, an array, an index and the operands.
void KernelTranslator::update_atomically(std::string_view operation, jit::Arguments& arguments, BasicType type) {
  using Update = llvm::AtomicRMWInst;
  constexpr auto kRelaxed = llvm::AtomicOrdering::Monotonic;
  Operand& array = arguments[1];
  Value* index = arguments[2].value;
  check_not_null(array);
  check(ir_.CreateICmpULT(index, length_of(array)), jit::Failure::index_out_of_bounds, index, length_of(array));
  load_element(array, index, type);  // So that it counts as read.
  Value* place = ir_.element(array.value, index, type);
  Value* operand = arguments[3].value;
  llvm::Instruction* update = nullptr;
  if (arguments.size() > 4) {
    update = ir_.CreateAtomicCmpXchg(place, operand, arguments[4].value, {}, kRelaxed, kRelaxed);
    push(ir_.CreateExtractValue(update, 0));
  } else {
    const Update::BinOp kind = operation == "atomicMin"            ? Update::Min
                               : operation == "atomicMax"          ? Update::Max
                               : operand->getType()->isIntegerTy() ? Update::Add
                                                                   : Update::FAdd;
    update = ir_.CreateAtomicRMW(kind, place, operand, {}, kRelaxed);
    push(update);
  }
  if (memory_of(place) == Memory::own || note_access(array.value, update, heap::kHeaderBytes, index, type)) return;
  if (!llvm::is_contained(kernel_.paths.stored_elements, type)) kernel_.paths.stored_elements.push_back(type);
}

}  // namespace cojvm::gpu
