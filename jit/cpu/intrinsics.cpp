// Methods of the class library that compiled code does itself. What returns false has the method called as usual.

#include <llvm/IR/InlineAsm.h>

#include "jit/cpu/method_translator.hpp"
#include "jit/cpu/runtime_calls.hpp"
#include "vm/runtime/objects.hpp"

namespace cojvm::jit {

using llvm::Value;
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

void keep_alive(Emitter& ir, Value* object) {
  auto* type = llvm::FunctionType::get(ir.getVoidTy(), {ir.getPtrTy()}, false);
  ir.CreateCall(llvm::InlineAsm::get(type, "", "r", /*hasSideEffects=*/true), {object});
}

}  // namespace

bool MethodTranslator::call_intrinsic(vm::Method& method, Arguments& arguments) {
  switch (method.intrinsic) {
    case Intrinsic::class_of_object:
      push(mirror_of(arguments[0]));
      return true;
    case Intrinsic::identity_hash:
      push(identity_hash(ir_, arguments[0].value));
      return true;
    case Intrinsic::current_thread:
      push(
          ir_.load(ir_.getPtrTy(), ir_.at(thread_, offsetof(vm::JavaThread, thread_object)), ir_.alias_tag("current")));
      return true;
    case Intrinsic::copy_array:
      copy_array(method, arguments);
      return true;
    case Intrinsic::equal_bytes:
      push(equal_bytes(arguments[0], arguments[1]));
      return true;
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
  Value* is_done = ir_.call_native(runtime::try_copy_array, {arguments[0].value, arguments[1].value, arguments[2].value,
                                                             arguments[3].value, arguments[4].value});
  choose(ir_.CreateIsNotNull(is_done), [] {}, [&] { call_entry(ir_.address(&method), method, arguments); });
}

Value* MethodTranslator::equal_bytes(Operand& one, Operand& other) {
  check_not_null(one);
  check_not_null(other);
  llvm::CallInst* are_equal = ir_.call_native(runtime::equal_bytes, {one.value, other.value});
  are_equal->setOnlyReadsMemory();
  return are_equal;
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
