// Fields, elements and classes in a kernel.

#include <llvm/Analysis/ConstantFolding.h>

#include "gpu/kernel/kernel_translator.hpp"
#include "gpu/kernel/shared_stores.hpp"
#include "vm/runtime/classes/linker.hpp"
#include "vm/runtime/classes/registry.hpp"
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

bool has_no_subclasses(const vm::Class& klass) {
  return klass.is_array() ? klass.component->is_primitive() : klass.is_final();
}

/// The class of whatever the field refers to, if its type leaves only one.
vm::Class* only_class_of(const vm::Field& field) {
  if (field.type != BasicType::reference) return nullptr;
  if (field.descriptor[0] == '[')
    return field.descriptor.size() == 2 ? &vm::primitive_array_class(BasicType{field.descriptor[1]}) : nullptr;
  vm::Class* klass =
      vm::find_cached_class(field.owner->loader, field.descriptor.substr(1, field.descriptor.size() - 2));
  return klass != nullptr && has_no_subclasses(*klass) ? klass : nullptr;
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

vm::Class* KernelTranslator::class_of(const Operand& object) {
  const std::optional<std::uint32_t> number = outline_.argument_number(object.value);
  return object.exact != nullptr ? object.exact : number ? specialize(*number) : nullptr;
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

bool KernelTranslator::note_access(Value* holder, llvm::Instruction* access, std::uint32_t offset, Value* index,
                                   BasicType type, bool is_marked) {
  note_line(*access, line());
  const std::optional<std::uint32_t> number = outline_.argument_number(holder);
  if (!number) return false;
  kernel_.accesses.push_back({.argument = *number,
                              .offset = offset,
                              .width = static_cast<std::uint8_t>(vm::bytes_of(type)),
                              .is_element = index != nullptr,
                              .is_store = !llvm::isa<llvm::LoadInst>(access),
                              .line = line(),
                              .type = type,
                              .is_marked = is_marked || kernel_.arguments[*number].is_marked});
  outline_.accesses.push_back({access, index != nullptr ? index : ir_.getInt32(0)});
  return true;
}

Operand KernelTranslator::load_field(const Operand& holder, vm::Field& field) {
  if (field.is_static() && field.has(vm::flag::kFinal) && field.type != BasicType::reference &&
      field.owner->initialized) {
    return {ir_.constant(vm::load_value(&field.owner->mirror->at<std::byte>(field.offset), field.type), field.type)};
  }
  const bool is_reference = field.type == BasicType::reference;
  // The library keeps its own shared state safe.
  if (is_survey() && is_reference && field.is_static() && field.owner->is_jdk && field.is_constant)
    return {unknown(ir_.getPtrTy())};
  const bool is_volatile = field.has(vm::flag::kVolatile);
  if (is_volatile && !is_survey()) require_own(holder.value, fmt::format("uses the volatile field {}", field.name));
  const auto with_sample = [&](Value* value) {
    vm::Object* sample = field.is_static() ? field.owner->mirror : sample_of(holder.value);
    if (is_survey() && is_reference && sample != nullptr &&
        (field.is_static() || vm::class_of(sample).is_subtype_of(*field.owner)))
      note_sample(value, sample->at<vm::Object*>(field.offset));
    return value;
  };

  const std::optional<std::uint32_t> number = outline_.argument_number(holder.value);
  if (number && !is_volatile && !plan_.written_fields.contains(&field)) {
    // The host reads the field whether or not the code's casts pass, so it has to know that the holder has it.
    const vm::Class* actual = field.is_static() ? field.owner : specialize(*number);
    if (actual == nullptr || !actual->is_subtype_of(*field.owner)) return {ir_.constant({}, field.type)};
    return {with_sample(argument({.kind = Kind::field,
                                  .type = field.type,
                                  .detail = field.offset,
                                  .holder = *number,
                                  .is_marked = kernel_.arguments[*number].is_marked || is_marked_reduce(field),
                                  .name = field.name}))};
  }
  llvm::LoadInst* load =
      ir_.load(ir_.memory_type(field.type), ir_.at(holder.value, field.offset), ir_.alias_tag(field));
  note_access(holder.value, load, field.offset, nullptr, field.type, is_marked_reduce(field));
  if (is_reference) add_once(kernel_.paths.loaded_reference_fields, place_of(field));
  return {with_sample(ir_.to_stack(load, field.type)), only_class_of(field), load};
}

void KernelTranslator::store_field(const Operand& holder, vm::Field& field, Value* value) {
  if (field.type == BasicType::reference && !is_temporary(holder.value) && !is_survey()) refuse("stores a reference");
  if (field.has(vm::flag::kVolatile) && !is_survey())
    require_own(holder.value, fmt::format("uses the volatile field {}", field.name));
  llvm::StoreInst* store =
      ir_.store(ir_.to_memory(value, field.type), ir_.at(holder.value, field.offset), ir_.alias_tag(field));
  if (is_temporary(holder.value)) return;
  outline_.written_fields.insert(&field);
  kernel_.traits.splits_slots |= vm::bytes_of(field.type) < heap::kSlotBytes;
  if (!note_access(holder.value, store, field.offset, nullptr, field.type, is_marked_reduce(field)))
    add_once(kernel_.paths.stored_fields, place_of(field));
}

Operand KernelTranslator::load_element(const Operand& array, Value* index, BasicType type) {
  const bool is_reference = type == BasicType::reference;
  const auto with_sample = [&](Value* value) {
    vm::Object* sample = is_reference ? sample_of(array.value) : nullptr;
    if (sample == nullptr || !vm::class_of(sample).is_array() || vm::class_of(sample).component->is_primitive())
      return value;
    const std::span<vm::ReferenceSlot> elements = vm::references_in(sample);
    const auto first = std::ranges::find_if(elements, [](vm::Object* element) { return element != nullptr; });
    if (first != elements.end()) note_sample(value, *first);
    return value;
  };

  // No kernel stores a reference, so the host can read a row such as m[0].
  const std::optional<std::uint32_t> holder = outline_.argument_number(array.value);
  const auto* constant = llvm::dyn_cast<llvm::ConstantInt>(index);
  if (is_reference && holder && !plan_.stores_reference_elements &&
      (constant != nullptr || outline_.argument_number(index))) {
    if (constant != nullptr)
      index = argument({.kind = Kind::constant, .type = BasicType::int_, .detail = constant->getZExtValue()});
    return {with_sample(argument({.kind = Kind::element,
                                  .type = type,
                                  .detail = *outline_.argument_number(index),
                                  .holder = *holder,
                                  .is_marked = kernel_.arguments[*holder].is_marked}))};
  }
  llvm::LoadInst* load = ir_.load(ir_.memory_type(type), ir_.element(array.value, index, type), ir_.alias_tag(type));
  note_access(array.value, load, heap::kHeaderBytes, index, type);
  if (!is_reference) return {ir_.to_stack(load, type)};
  kernel_.paths.loads_reference_elements = true;
  const vm::Class* klass = class_of(array);
  const bool is_exact = klass != nullptr && klass->is_array() && !klass->component->is_primitive() &&
                        has_no_subclasses(*klass->component);
  return {with_sample(load), is_exact ? klass->component : nullptr, load};
}

void KernelTranslator::store_element(const Operand& array, Value* index, BasicType type, const Operand& value) {
  if (type == BasicType::reference && is_survey()) {
    outline_.stores_reference_elements |= !is_temporary(array.value);
  } else if (type == BasicType::reference) {
    if (!is_temporary(array.value)) refuse("stores a reference");
    guard(is_instance(value, *array.exact->component, true),
          [&] { fail(jit::Failure::array_store, class_id_of(value), ir_.getInt32(0)); });
  }
  llvm::StoreInst* store =
      ir_.store(ir_.to_memory(value.value, type), ir_.element(array.value, index, type), ir_.alias_tag(type));
  if (is_temporary(array.value) || memory_of(array.value) == Memory::own) return;
  if (!note_access(array.value, store, heap::kHeaderBytes, index, type)) add_once(kernel_.paths.stored_elements, type);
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
  if (is_survey()) return if_null ? ir_.getTrue() : ir_.CreateIsNotNull(unknown(ir_.getInt32Ty()));
  // So the code for a class that has no objects here, such as a map's trees, is left out.
  if (!if_null && subclasses_of(klass).empty()) return ir_.getFalse();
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
  if (klass.is_throwable && !is_survey()) refuse("makes an exception from more than a constant or an int");
  if (klass.has_finalizer && !is_survey()) refuse("makes an object with a finalizer");
  outline_.allocated_classes.insert(&klass);
  llvm::Constant* fixed_length = length != nullptr && !is_survey() ? specialize_number(length) : nullptr;
  llvm::CallInst* object = emit_allocation(klass, fixed_length != nullptr ? fixed_length : length, {});
  object->addRetAttr(llvm::Attribute::NonNull);
  note_line(*object, line());
  return object;
}

Value* KernelTranslator::allocate_nested(vm::Class& /*klass*/, llvm::ArrayRef<Value*> /*lengths*/) {
  if (!is_survey()) refuse("allocates an array of arrays");
  return unknown(ir_.getPtrTy());
}

}  // namespace cojvm::gpu
