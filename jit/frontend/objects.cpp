// The instructions on arrays, fields, classes and methods, with their checks.

#include "jit/frontend/translator.hpp"

namespace cojvm::jit {

using llvm::Value;
using vm::BasicType;
using vm::Instruction;
using vm::Op;

llvm::SmallVector<BasicType, 8> argument_types(const vm::Method& method) {
  llvm::SmallVector<BasicType, 8> types;
  if (!method.is_static()) types.push_back(BasicType::reference);
  const vm::Signature signature(method.descriptor);
  for (const std::string_view parameter : signature.parameters) types.push_back(vm::basic_type_of(parameter));
  return types;
}

void Translator::check_not_null(Operand& object) {
  if (object.non_null_since != nullptr) return;
  check(ir_.CreateIsNotNull(object.value), Failure::null_pointer);
  learn_not_null(object);
}

Value* Translator::length_of(const Operand& array) {
  if (const llvm::CallInst* allocation = as_call_of(array.value, kAllocate)) return allocation->getArgOperand(0);
  return load_length(array.value);
}

Value* Translator::class_id_of(const Operand& object) {
  return object.exact != nullptr ? ir_.getInt32(raw(object.exact->id)) : load_class_id(object.value);
}

/// Boolean arrays share the byte instructions, and keep only the lowest bit.
Value* Translator::narrow_if_boolean(const Operand& array, Value* value) {
  if (value == ir_.getInt32(0) || value == ir_.getInt32(1)) return value;
  Value* booleans = ir_.getInt32(raw(vm::primitive_array_class(BasicType::boolean).id));
  // The mask depends only on the array, so it leaves the loops that fill one.
  Value* mask = ir_.CreateSelect(ir_.CreateICmpEQ(class_id_of(array), booleans), ir_.getInt32(1), ir_.getInt32(-1));
  return ir_.CreateAnd(value, mask);
}

void Translator::access_element(Op op) {
  const bool is_store = op >= Op::iastore;
  const BasicType type = vm::facts_of(op).type;
  Operand value = is_store ? pop() : Operand{};
  Value* index = pop().value;
  Operand array = pop();
  check_not_null(array);
  Value* length = length_of(array);
  check(ir_.CreateICmpULT(index, length), Failure::index_out_of_bounds, index, length);
  if (op == Op::bastore && needs_narrowing()) value = {narrow_if_boolean(array, value.value)};
  if (is_store) return store_element(array, index, type, value);
  push(load_element(array, index, type));
}

void Translator::access_field(Op op) {
  vm::Field* field = linked_field();
  if (field == nullptr) return;
  if (field->is_static()) require_initialized(*field->owner);
  Value* value = op == Op::putstatic || op == Op::putfield ? pop().value : nullptr;
  Operand holder = field->is_static() ? object_constant(field->owner->mirror) : pop();
  check_not_null(holder);
  if (value != nullptr) return store_field(holder, *field, value);
  push(load_field(holder, *field));
}

llvm::CallInst* Translator::emit_allocation(vm::Class& klass, Value* length, llvm::ArrayRef<Value*> context) {
  Value* bytes = ir_.getInt64(klass.shape.instance_bytes);
  if (length != nullptr) {
    Value* width = ir_.getInt64(vm::bytes_of(klass.component->type));
    bytes =
        ir_.CreateAdd(ir_.CreateMul(ir_.CreateZExt(length, ir_.getInt64Ty()), width), ir_.getInt64(heap::kHeaderBytes));
  }
  llvm::SmallVector<Value*> arguments{length != nullptr ? length : ir_.getInt32(0), bytes, ir_.fixed_address(&klass)};
  arguments.append(context.begin(), context.end());
  llvm::CallInst* call =
      ir_.call_named(kAllocate, ir_.getPtrTy(), arguments, llvm::MemoryEffects::inaccessibleMemOnly());
  call->getCalledFunction()->addRetAttr(llvm::Attribute::NoAlias);
  return call;
}

void Translator::create(const Instruction& instruction) {
  vm::Class* klass = instruction.op == Op::newarray ? &vm::primitive_array_class(vm::newarray_type(instruction.index))
                                                    : linked_class(instruction.index);
  if (klass != nullptr && instruction.op == Op::anewarray) klass = linked_array_class(*klass);
  if (klass == nullptr) return;
  if (instruction.op == Op::new_) {
    if ((klass->flags & (vm::flag::kAbstract | vm::flag::kInterface)) != 0) {
      throw Refusal{"instantiates the abstract " + klass->java_name()};
    }
    require_initialized(*klass);
    return push(known_object(allocate(*klass, nullptr), *klass));
  }

  const bool is_nested = instruction.op == Op::multianewarray;
  std::vector<Value*> lengths(is_nested ? instruction.value : 1);
  for (Value*& length : llvm::reverse(lengths)) length = pop().value;
  for (Value* length : lengths) check(ir_.CreateIsNotNeg(length), Failure::negative_array_size, length);
  push(known_object(is_nested ? allocate_nested(*klass, lengths) : allocate(*klass, lengths[0]), *klass));
}

Value* Translator::is_instance(const Operand& object, vm::Class& klass, bool if_null) {
  if (object.value == ir_.null()) return ir_.getInt1(if_null);
  const bool is_root = klass.super == nullptr && !klass.is_interface() && !klass.is_primitive();
  if (object.exact == nullptr && !is_root) return test_class(object, klass, if_null);
  const bool matches = is_root || object.exact->is_subtype_of(klass);
  if (matches == if_null || object.non_null_since != nullptr) return ir_.getInt1(matches);
  return matches ? ir_.CreateIsNotNull(object.value) : ir_.CreateIsNull(object.value);
}

void Translator::check_cast(const Operand& object, vm::Class& klass) {
  guard(is_instance(object, klass, true),
        [&] { fail(Failure::class_cast, class_id_of(object), ir_.getInt32(raw(klass.id))); });
}

void Translator::test_type(const Instruction& instruction) {
  const bool is_cast = instruction.op == Op::checkcast;
  Operand object = pop();
  guess_class(object);
  if (object.value == ir_.null()) return push(is_cast ? object.value : ir_.getInt32(0));
  vm::Class* klass = linked_class(instruction.index);
  if (klass == nullptr) return;
  if (!is_cast) return push(ir_.CreateZExt(is_instance(object, *klass, false), ir_.getInt32Ty()));
  check_cast(object, *klass);
  if (object.exact == nullptr && klass->is_final() && !klass->is_array()) learn_class(object, *klass);
  push(object);
}

void Translator::invoke(const Instruction& instruction) {
  const std::optional<vm::CallSite> site = linked_call();
  if (!site) return;
  if (instruction.op == Op::invokestatic) require_initialized(*site->method->owner);
  const bool has_receiver = instruction.op != Op::invokestatic && instruction.op != Op::invokedynamic;
  const vm::Signature signature(top_->method.owner->pool().member(instruction.index).descriptor);
  Arguments arguments(signature.parameters.size() + (has_receiver ? 1 : 0));
  for (Operand& argument : llvm::reverse(arguments)) argument = pop();
  if (has_receiver) check_not_null(arguments[0]);
  if (site->appendix != nullptr) arguments.push_back(object_constant(site->appendix));
  if (site->is_virtual) return call_selected(*site->method, arguments);
  call_exact(*site->method, arguments);
}

void Translator::call_selected(vm::Method& resolved, Arguments& arguments) {
  vm::Class* receiver = arguments[0].exact;
  vm::Method* selected = receiver != nullptr ? vm::find_selected_method(*receiver, resolved) : nullptr;
  if (selected != nullptr) return call_exact(*selected, arguments);
  call_virtual(resolved, arguments);
}

void Translator::call_exact(vm::Method& method, Arguments& arguments) {
  if (Value* result = math_intrinsic(method, arguments)) return push(result);
  call_method(method, arguments);
}

void Translator::call_by_class(vm::Method& resolved, const Arguments& arguments, std::span<vm::Class* const> classes,
                               const std::function<void()>& otherwise) {
  const auto call_on = [&](vm::Class& klass) {
    Arguments refined = arguments;
    learn_class(refined[0], klass);
    call_selected(resolved, refined);
  };
  if (classes.size() == 1 && !otherwise) return call_on(*classes[0]);

  Value* class_id = class_id_of(arguments[0]);
  const double frequency = path_.frequency;
  path_.frequency /= static_cast<double>(classes.size());
  Arrivals results;
  for (vm::Class* klass : classes.first(classes.size() - (otherwise ? 0 : 1))) {
    llvm::BasicBlock* match = ir_.new_block();
    llvm::BasicBlock* mismatch = ir_.new_block();
    ir_.CreateCondBr(ir_.CreateICmpEQ(class_id, ir_.getInt32(raw(klass->id))), match, mismatch);
    ir_.SetInsertPoint(mismatch);
    aside(match, [&] {
      call_on(*klass);
      arrive(results);
    });
  }
  otherwise ? otherwise() : call_on(*classes.back());
  arrive(results);
  merge(results);
  path_.frequency = frequency;
}

}  // namespace cojvm::jit
