// Fields, elements and classes in a kernel.

#include <llvm/Analysis/ConstantFolding.h>

#include "gpu/kernel/kernel_translator.hpp"
#include "gpu/kernel/shared_stores.hpp"
#include "vm/runtime/classes/linker.hpp"
#include "vm/runtime/invoke.hpp"
#include "vm/runtime/objects.hpp"

namespace cojvm::gpu {

using jit::Operand;
using llvm::Value;
using vm::BasicType;
using Kind = Argument::Kind;

namespace {

bool is_temporary(Value* object) { return jit::as_call_of(object, jit::kAllocate) != nullptr; }

template <typename T>
void add_once(std::vector<T>& items, const T& item) {
  if (!llvm::is_contained(items, item)) items.push_back(item);
}

FieldPlace place_of(const vm::Field& field) { return {field.owner->id, field.offset}; }

}  // namespace

Value* KernelTranslator::argument(const Argument& wanted) {
  for (std::size_t i = 0; i < kernel_.arguments.size(); ++i) {
    const Argument& known = kernel_.arguments[i];
    if (known.kind == wanted.kind && known.detail == wanted.detail && known.holder == wanted.holder) {
      return outline_.arguments[i];
    }
  }
  return outline_.add_argument(kernel_, wanted, wanted.evaluate(locals_, outline_.argument_values));
}

vm::Class* KernelTranslator::specialize(std::uint32_t argument) {
  const auto* object = reinterpret_cast<const vm::Object*>(outline_.argument_values[argument]);
  return kernel_.arguments[argument].expected_class.emplace(object != nullptr ? &vm::class_of(object) : nullptr);
}

llvm::Constant* KernelTranslator::specialize_number(Value* value) {
  if (auto* constant = llvm::dyn_cast<llvm::Constant>(value)) return constant;
  if (!value->getType()->isIntegerTy()) return nullptr;
  if (const std::optional<std::uint32_t> number = outline_.argument_number(value)) {
    return llvm::ConstantInt::get(value->getType(),
                                  kernel_.arguments[*number].expected_value.emplace(outline_.argument_values[*number]));
  }
  auto* operation = llvm::dyn_cast<llvm::BinaryOperator>(value);
  llvm::Constant* left = operation != nullptr ? specialize_number(operation->getOperand(0)) : nullptr;
  llvm::Constant* right = left != nullptr ? specialize_number(operation->getOperand(1)) : nullptr;
  if (right == nullptr) return nullptr;
  return llvm::dyn_cast_or_null<llvm::ConstantInt>(
      llvm::ConstantFoldBinaryOpOperands(operation->getOpcode(), left, right, ir_.module().getDataLayout()));
}

std::vector<vm::Class*> KernelTranslator::subclasses_of(vm::Class& type) {
  kernel_.tested_types.insert(&type);
  std::vector<vm::Class*> classes;
  for (vm::Class* klass : kernel_.known_classes) {
    if (klass->is_subtype_of(type)) classes.push_back(klass);
  }
  return classes;
}

Operand KernelTranslator::object_constant(vm::Object* object) {
  if (object == nullptr) return {ir_.null()};
  const Argument constant{.kind = Kind::constant, .type = BasicType::reference, .detail = vm::Value::of(object).bits};
  return known_object(argument(constant), vm::class_of(object));
}

bool KernelTranslator::note_access(Value* holder, llvm::Instruction* access, std::uint32_t offset, Value* index) {
  const std::optional<std::uint32_t> number = outline_.argument_number(holder);
  if (!number) return false;
  const std::uint64_t width = ir_.module().getDataLayout().getTypeStoreSize(llvm::getLoadStoreType(access));
  kernel_.accesses.push_back({.argument = *number,
                              .offset = offset,
                              .width = static_cast<std::uint8_t>(width),
                              .is_element = index != nullptr,
                              .is_store = llvm::isa<llvm::StoreInst>(access),
                              .line = line()});
  outline_.accesses.push_back({access, index != nullptr ? index : ir_.getInt32(0)});
  return true;
}

Operand KernelTranslator::load_field(const Operand& holder, vm::Field& field) {
  if (field.is_static() && field.has(vm::flag::kFinal) && field.type != BasicType::reference &&
      field.owner->initialized) {
    return {ir_.constant(vm::load_value(&field.owner->mirror->at<std::byte>(field.offset), field.type), field.type)};
  }
  const std::optional<std::uint32_t> number = outline_.argument_number(holder.value);
  if (number && !written_.contains(&field)) {
    // The host reads the field whether or not the code's casts pass, so it has to know that the holder has it.
    const vm::Class* actual = field.is_static() ? field.owner : specialize(*number);
    if (actual == nullptr || !actual->is_subtype_of(*field.owner)) return {ir_.constant({}, field.type)};
    return {argument({.kind = Kind::field, .type = field.type, .detail = field.offset, .holder = *number})};
  }
  llvm::LoadInst* load =
      ir_.load(ir_.memory_type(field.type), ir_.at(holder.value, field.offset), ir_.alias_tag(field));
  note_access(holder.value, load, field.offset, nullptr);
  if (field.type == BasicType::reference) add_once(kernel_.paths.loaded_reference_fields, place_of(field));
  return {ir_.to_stack(load, field.type)};
}

void KernelTranslator::store_field(const Operand& holder, vm::Field& field, Value* value) {
  if (field.type == BasicType::reference && !is_temporary(holder.value)) refuse("stores a reference");
  llvm::StoreInst* store =
      ir_.store(ir_.to_memory(value, field.type), ir_.at(holder.value, field.offset), ir_.alias_tag(field));
  if (is_temporary(holder.value)) return;
  note_line(*store, line());
  outline_.written_fields.insert(&field);
  kernel_.traits.splits_slots |= vm::bytes_of(field.type) < heap::kSlotBytes;
  if (!note_access(holder.value, store, field.offset, nullptr)) add_once(kernel_.paths.stored_fields, place_of(field));
}

llvm::AllocaInst* KernelTranslator::accumulator(std::uint16_t local, BasicType type, bool is_array) {
  for (std::size_t i = 0; i < kernel_.accumulators.size(); ++i) {
    if (kernel_.accumulators[i].local == local) return outline_.accumulations[i].variable;
  }
  if (vm::bytes_of(type) < 4 || type == BasicType::reference) refuse("reduces what is not int, long, float or double");
  if (kernel_.accumulators.size() == kMaxReductions) refuse("has too many reductions");
  jit::Emitter entry(outline_.function->getEntryBlock().getTerminator());
  Value* place =
      entry.at(outline_.function->getArg(kAccumulatorsParameter), kernel_.accumulators.size() * sizeof(vm::Value));
  llvm::LoadInst* initial = entry.CreateLoad(entry.stack_type(type), place);
  llvm::AllocaInst* variable = entry.new_variable(initial->getType());
  entry.CreateStore(initial, variable);
  kernel_.accumulators.push_back({local, is_array, {.type = type}});
  outline_.accumulations.push_back({variable, initial});
  return variable;
}

llvm::AllocaInst* KernelTranslator::reduced_element(Value* array, Value* index, BasicType type) {
  const std::optional<std::uint32_t> number = outline_.argument_number(array);
  const Argument* source = number ? &kernel_.arguments[*number] : nullptr;
  if (source == nullptr || source->kind != Kind::local || !llvm::is_contained(nest_.reduced_locals, source->detail)) {
    return nullptr;
  }
  if (index != ir_.getInt32(0)) refuse("uses another element than 0 of a @Reduce array");
  return accumulator(source->detail, type, true);
}

Operand KernelTranslator::load_element(const Operand& array, Value* index, BasicType type) {
  if (llvm::AllocaInst* variable = reduced_element(array.value, index, type)) {
    return {ir_.CreateLoad(ir_.stack_type(type), variable)};
  }
  // No kernel stores a reference, so the host can read a row such as m[0].
  const std::optional<std::uint32_t> holder = outline_.argument_number(array.value);
  const auto* constant = llvm::dyn_cast<llvm::ConstantInt>(index);
  if (type == BasicType::reference && holder && (constant != nullptr || outline_.argument_number(index))) {
    if (constant != nullptr)
      index = argument({.kind = Kind::constant, .type = BasicType::int_, .detail = constant->getZExtValue()});
    return {
        argument({.kind = Kind::element, .type = type, .detail = *outline_.argument_number(index), .holder = *holder})};
  }
  llvm::LoadInst* load = ir_.load(ir_.memory_type(type), ir_.element(array.value, index, type), ir_.alias_tag(type));
  note_access(array.value, load, heap::kHeaderBytes, index);
  kernel_.paths.loads_reference_elements |= type == BasicType::reference;
  return {ir_.to_stack(load, type)};
}

void KernelTranslator::store_element(const Operand& array, Value* index, BasicType type, const Operand& value) {
  if (llvm::AllocaInst* variable = reduced_element(array.value, index, type)) {
    ir_.CreateStore(value.value, variable);
    return;
  }
  if (type == BasicType::reference) {
    if (!is_temporary(array.value)) refuse("stores a reference");
    guard(is_instance(value, *array.exact->component, true),
          [&] { fail(jit::Failure::array_store, class_id_of(value), ir_.getInt32(0)); });
  }
  llvm::StoreInst* store =
      ir_.store(ir_.to_memory(value.value, type), ir_.element(array.value, index, type), ir_.alias_tag(type));
  note_line(*store, line());
  if (!is_temporary(array.value) && !note_access(array.value, store, heap::kHeaderBytes, index)) {
    add_once(kernel_.paths.stored_elements, type);
  }
}

Value* KernelTranslator::load_length(Value* array) {
  const std::optional<std::uint32_t> number = outline_.argument_number(array);
  return number ? argument({.kind = Kind::length, .type = BasicType::int_, .holder = *number}) : ir_.load_length(array);
}

Value* KernelTranslator::load_class_id(Value* object) {
  const std::optional<std::uint32_t> number = outline_.argument_number(object);
  if (!number) return ir_.load_class_id(object);
  const vm::Class* klass = specialize(*number);
  return ir_.getInt32(klass != nullptr ? raw(klass->id) : 0);
}

Value* KernelTranslator::test_class(const Operand& object, vm::Class& klass, bool if_null) {
  if (const std::optional<std::uint32_t> number = outline_.argument_number(object.value)) {
    const vm::Class* actual = specialize(*number);
    return ir_.getInt1(actual != nullptr ? actual->is_subtype_of(klass) : if_null);
  }
  llvm::BasicBlock* before = ir_.GetInsertBlock();
  llvm::BasicBlock* test = ir_.new_block();
  llvm::BasicBlock* after = ir_.new_block();
  ir_.CreateCondBr(ir_.CreateIsNull(object.value), after, test);
  ir_.SetInsertPoint(test);
  Value* id = ir_.load_class_id(object.value);
  Value* matches = ir_.getFalse();
  for (const vm::Class* subclass : subclasses_of(klass)) {
    matches = ir_.CreateOr(ir_.CreateICmpEQ(id, ir_.getInt32(raw(subclass->id))), matches);
  }
  ir_.CreateBr(after);
  ir_.SetInsertPoint(after);
  llvm::PHINode* result = ir_.CreatePHI(ir_.getInt1Ty(), 2);
  result->addIncoming(ir_.getInt1(if_null), before);
  result->addIncoming(matches, test);
  return result;
}

Value* KernelTranslator::allocate(vm::Class& klass, Value* length) {
  if (klass.is_throwable) refuse("makes an exception from more than a constant or an int");
  if (klass.has_finalizer) refuse("makes an object with a finalizer");
  outline_.allocated_classes.insert(&klass);
  llvm::Constant* fixed_length = length != nullptr ? specialize_number(length) : nullptr;
  llvm::CallInst* object = emit_allocation(klass, fixed_length != nullptr ? fixed_length : length, {});
  object->addRetAttr(llvm::Attribute::NonNull);
  return object;
}

}  // namespace cojvm::gpu
