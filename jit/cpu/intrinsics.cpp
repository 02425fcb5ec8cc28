// Methods of the class library that compiled code does itself. What returns false has the method called as usual.

#include <llvm/IR/InlineAsm.h>

#include "jit/cpu/method_translator.hpp"
#include "jit/cpu/runtime_calls.hpp"
#include "vm/runtime/objects.hpp"
#include "vm/runtime/vm.hpp"

namespace cojvm::jit {

using llvm::Value;
using vm::BasicType;
using vm::Intrinsic;

namespace {

vm::Class* class_constant(const Operand& mirror) {
  vm::Object* known = Emitter::constant_at(mirror.value);
  return known != nullptr && mirror.exact->head == vm::Head::mirror ? &vm::class_of_mirror(known) : nullptr;
}

Value* identity_hash(Emitter& ir, Value* object) {
  Value* mixed = ir.CreateMul(ir.to_bits(object), ir.getInt64(vm::kIdentityHashFactor));
  return ir.CreateTrunc(ir.CreateLShr(mixed, vm::kIdentityHashShift), ir.getInt32Ty());
}

/// If all the objects that the method is given are arrays of one primitive type, the type that their elements go by.
std::optional<BasicType> only_element_type(const vm::Method& method) {
  if (!method.is_static()) return std::nullopt;
  std::optional<BasicType> only;
  const vm::Signature signature(method.descriptor);
  for (const std::string_view parameter : signature.parameters) {
    if (vm::basic_type_of(parameter) != BasicType::reference) continue;
    if (parameter.size() != 2) return std::nullopt;
    const BasicType type = vm::basic_type_of(parameter.substr(1));
    if (std::exchange(only, type).value_or(type) != type) return std::nullopt;
  }
  return only == BasicType::boolean ? BasicType::byte : only;
}

void keep_alive(Emitter& ir, Value* object) {
  auto* type = llvm::FunctionType::get(ir.getVoidTy(), {ir.getPtrTy()}, false);
  ir.CreateCall(llvm::InlineAsm::get(type, "", "r", /*hasSideEffects=*/true), {object});
}

}  // namespace

bool MethodTranslator::call_intrinsic(vm::Method& method, Arguments& arguments) {
  const auto current = [&](std::size_t offset) -> Value* {
    return ir_.load(ir_.getPtrTy(), ir_.at(thread_, offset), ir_.alias_tag("current"));
  };
  switch (method.intrinsic) {
    case Intrinsic::class_of_object:
      push(mirror_of(arguments[0]));
      return true;
    case Intrinsic::identity_hash:
      push(identity_hash(ir_, arguments[0].value));
      return true;
    case Intrinsic::current_thread:
      push(current(offsetof(vm::JavaThread, thread_object)));
      return true;
    case Intrinsic::current_virtual_thread: {
      Value* mounted = current(offsetof(vm::JavaThread, virtual_thread));
      Value* carrier = current(offsetof(vm::JavaThread, thread_object));
      // A carrier stands in for a virtual thread that has yet to be mounted, which the method itself sees to.
      if (vm::the_vm.is_distributed) assume(ir_.CreateICmpNE(mounted, carrier), ExitReason::error);
      push(ir_.CreateSelect(ir_.CreateIsNull(mounted), carrier, mounted));
      return true;
    }
    case Intrinsic::copy_array:
      copy_array(method, arguments);
      return true;
    case Intrinsic::get_wide_char:
    case Intrinsic::put_wide_char:
      return access_wide_char(method.intrinsic, arguments);
    case Intrinsic::reading_shortcut:
    case Intrinsic::writing_shortcut:
      return call_shortcut(method, arguments);
    case Intrinsic::keep_alive:
      keep_alive(ir_, arguments[0].value);
      return true;
    case Intrinsic::is_compile_constant:
      push(ir_.getInt32(llvm::isa<llvm::Constant>(arguments[0].value) ? 1 : 0));
      return true;
    case Intrinsic::first_argument:
      push(arguments[0]);
      return true;
    case Intrinsic::check_index:
      return check_index(arguments[0], arguments[1]);
    case Intrinsic::is_instance:
    case Intrinsic::is_assignable_from:
    case Intrinsic::is_array:
    case Intrinsic::is_primitive:
    case Intrinsic::is_interface:
      return ask_constant_class(method.intrinsic, arguments);
    case Intrinsic::load_fence:
      ir_.CreateFence(llvm::AtomicOrdering::Acquire);
      return true;
    case Intrinsic::store_fence:
      ir_.CreateFence(llvm::AtomicOrdering::Release);
      return true;
    case Intrinsic::allocate_instance:
      return allocate_instance(class_constant(arguments[1]));
    case Intrinsic::allocate_primitive_array:
      return allocate_primitive_array(class_constant(arguments[1]), arguments[2].value);
    case Intrinsic::raw_access:
      access_raw(method, arguments);
      return true;
    default:
      return false;
  }
}

Operand MethodTranslator::mirror_of(const Operand& object) {
  if (object.exact != nullptr) return object_constant(object.exact->mirror);
  llvm::CallInst* mirror = ir_.call_native(runtime::mirror_of, {object.value});
  mirror->setDoesNotAccessMemory();
  return {.value = mirror, .non_null_since = mirror};
}

void MethodTranslator::copy_array(vm::Method& method, Arguments& arguments) {
  const vm::Class* klass = arguments[0].exact;
  if (klass != nullptr && klass == arguments[2].exact && klass->is_array() && klass->component->is_primitive() &&
      may_assume(ExitReason::failed_check)) {
    return copy_primitives(klass->component->type, arguments);
  }
  Value* is_done = ir_.call_native(runtime::try_copy_array, {arguments[0].value, arguments[1].value, arguments[2].value,
                                                             arguments[3].value, arguments[4].value});
  choose(ir_.CreateIsNotNull(is_done), [] {}, [&] { call_entry(ir_.address(&method), method, arguments); });
}

/// Most of these checks fold away, as the arrays are often new, or copied whole.
void MethodTranslator::copy_primitives(BasicType type, const Arguments& arguments) {
  const Operand& source = arguments[0];
  const Operand& target = arguments[2];
  Value* count = arguments[4].value;
  const auto exists = [&](const Operand& array) {
    return array.non_null_since != nullptr ? ir_.getTrue() : ir_.CreateIsNotNull(array.value);
  };
  Value* both_exist = source.non_null_since != nullptr ? exists(target) : ir_.CreateAnd(exists(source), exists(target));
  assume(both_exist, ExitReason::failed_check);
  const auto wide = [&](Value* number) { return ir_.CreateZExt(number, ir_.getInt64Ty()); };
  const auto fits = [&](const Operand& array, Value* index) {
    return ir_.CreateICmpULE(ir_.CreateAdd(wide(index), wide(count)), wide(length_of(array)));
  };
  assume(ir_.CreateAnd(fits(source, arguments[1].value), fits(target, arguments[3].value)), ExitReason::failed_check);
  llvm::CallInst* call =
      ir_.call_native(runtime::move_bytes, {ir_.element(target.value, arguments[3].value, type),
                                            ir_.element(source.value, arguments[1].value, type),
                                            ir_.CreateMul(wide(count), ir_.getInt64(vm::bytes_of(type)))});
  call->setMetadata(llvm::LLVMContext::MD_tbaa, ir_.alias_tag(type == BasicType::boolean ? BasicType::byte : type));
}

bool MethodTranslator::access_wide_char(Intrinsic access, Arguments& arguments) {
  if (!may_assume(ExitReason::failed_check)) return false;
  Operand& array = arguments[0];
  check_not_null(array);
  Value* index = ir_.CreateShl(arguments[1].value, 1);
  assume(ir_.CreateICmpULT(index, ir_.CreateAnd(length_of(array), -2)), ExitReason::failed_check);
  Value* place = ir_.element(array.value, index, BasicType::byte);
  llvm::MDNode* tag = ir_.alias_tag(BasicType::byte);
  if (access == Intrinsic::get_wide_char) {
    push(load_ordered(place, BasicType::char_, Order::plain, tag));
  } else {
    ir_.store(ir_.to_memory(arguments[2].value, BasicType::char_), place, tag);
  }
  return true;
}

bool MethodTranslator::call_shortcut(const vm::Method& method, const Arguments& arguments) {
  if (!may_assume(ExitReason::failed_check)) return false;
  llvm::SmallVector<Value*> values;
  llvm::SmallVector<llvm::Type*> types;
  for (const Operand& argument : arguments) types.push_back(values.emplace_back(argument.value)->getType());
  llvm::CallInst* call =
      ir_.CreateCall(llvm::FunctionType::get(ir_.getInt64Ty(), types, false), ir_.address(method.shortcut), values);
  call->setDoesNotThrow();
  call->addFnAttr(llvm::Attribute::WillReturn);
  if (method.intrinsic == Intrinsic::reading_shortcut) call->setOnlyReadsMemory();
  if (const std::optional<BasicType> type = only_element_type(method)) {
    call->setMetadata(llvm::LLVMContext::MD_tbaa, ir_.alias_tag(*type));
  }
  assume(ir_.CreateICmpNE(call, ir_.getInt64(vm::kDeclined)), ExitReason::failed_check);
  if (method.result_type != BasicType::void_) push(ir_.from_bits(call, ir_.stack_type(method.result_type)));
  return true;
}

bool MethodTranslator::check_index(const Operand& index, const Operand& length) {
  if (!may_assume(ExitReason::failed_check)) return false;
  assume(ir_.CreateIsNotNeg(length.value), ExitReason::failed_check);
  assume(ir_.CreateICmpULT(index.value, length.value), ExitReason::failed_check);
  push(index);
  return true;
}

bool MethodTranslator::ask_constant_class(Intrinsic question, Arguments& arguments) {
  vm::Class* klass = class_constant(arguments[0]);
  if (klass == nullptr) return false;
  const auto push_truth = [&](bool truth) { push(ir_.getInt32(truth ? 1 : 0)); };
  if (question == Intrinsic::is_instance)
    push(ir_.CreateZExt(is_instance(arguments[1], *klass, false), ir_.getInt32Ty()));
  if (question == Intrinsic::is_array) push_truth(klass->is_array());
  if (question == Intrinsic::is_primitive) push_truth(klass->is_primitive());
  if (question == Intrinsic::is_interface) push_truth(klass->is_interface());
  if (question != Intrinsic::is_assignable_from) return true;
  const vm::Class* other = class_constant(arguments[1]);
  if (other != nullptr) push_truth(other->is_subtype_of(*klass));
  return other != nullptr;
}

bool MethodTranslator::allocate_instance(vm::Class* klass) {
  const bool is_plain = klass != nullptr && klass->file != nullptr && klass->initialized &&
                        klass->head != vm::Head::mirror &&
                        (klass->flags & (vm::flag::kAbstract | vm::flag::kInterface)) == 0;
  if (is_plain) push(known_object(allocate(*klass, nullptr), *klass));
  return is_plain;
}

bool MethodTranslator::allocate_primitive_array(const vm::Class* element, Value* length) {
  const bool is_known = element != nullptr && element->is_primitive() && element->type != vm::BasicType::void_;
  if (!is_known || !may_assume(ExitReason::failed_check)) return false;
  assume(ir_.CreateIsNotNeg(length), ExitReason::failed_check);
  vm::Class& klass = vm::primitive_array_class(element->type);
  push(known_object(allocate(klass, length), klass));
  return true;
}

}  // namespace cojvm::jit
