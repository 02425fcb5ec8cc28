// Calls and type tests. Each tries the classes of its profile first, and leaves any other to a helper that notes it.

#include "jit/baseline/generator.hpp"
#include "jit/baseline/helpers.hpp"
#include "vm/runtime/classes/coherence.hpp"

namespace cojvm::jit::baseline {

using vm::Op;

namespace {

/// Null unless the method only returns a plain field of its receiver.
const vm::Field* field_returned_by(const vm::Method& method) {
  const base::ByteView bytecode = method.code->bytecode;
  constexpr std::size_t kGetterBytes = 5;
  if (method.is_static() || bytecode.size() != kGetterBytes || Op{bytecode[0]} != Op::aload_0 ||
      Op{bytecode[1]} != Op::getfield || !within(Op{bytecode[4]}, Op::ireturn, Op::areturn)) {
    return nullptr;
  }
  const vm::Field* field = vm::peek_field(method, vm::decode_instruction(bytecode, 1));
  const bool is_plain = field != nullptr && field->type == method.result_type && !field->has(vm::flag::kVolatile) &&
                        !vm::is_coherent(*method.owner, *field);
  return is_plain ? field : nullptr;
}

}  // namespace

x86::Mem Generator::profile(std::size_t offset) const {
  return x86::dword_ptr(kCells, (instruction_.bci + vm::kProfileCell) * vm::kCellBytes + offset);
}

std::vector<vm::Class*> Generator::profiled_classes() const {
  const vm::TypeProfile seen = vm::type_profile(method_, instruction_);
  std::vector<vm::Class*> classes;
  for (const ClassId id : {seen.first, seen.second}) {
    vm::Class* klass = id != vm::TypeProfile::kManyClasses ? vm::class_table[raw(id)].load() : nullptr;
    if (klass != nullptr && (klass->is_permanent || klass == method_.owner)) classes.push_back(klass);
  }
  return classes;
}

void Generator::invoke() {
  const std::optional<vm::CallSite> site = vm::peek_call(method_, instruction_);
  if (!site) return leave_out();
  vm::Method& callee = *site->method;
  if (callee.is_static() && !callee.owner->initialized) return leave_out();
  if (site->is_virtual && vm::type_profile(method_, instruction_).is_empty()) return leave_out();
  if (!site->is_virtual && site->appendix == nullptr && inline_trivial(callee)) return;

  // The adapter of a signature-polymorphic call is static, but its handle is still a receiver.
  const unsigned operands = callee.argument_slots - (site->appendix != nullptr ? 1 : 0);
  if (instruction_.op != Op::invokestatic && instruction_.op != Op::invokedynamic) {
    const x86::Gpq receiver = check_not_null(operands);
    if (site->is_virtual) as_.mov(x86::ecx, x86::dword_ptr(receiver, offsetof(vm::Object, class_id)));
  }
  if (site->appendix != nullptr) stack_.push_constant(vm::Value::of(site->appendix).bits, 1);
  stack_.flush();
  save_position();
  if (site->is_virtual) {
    select_method(callee);
  } else {
    as_.mov(x86::rsi, &callee);
  }
  as_.mov(x86::rdi, kThread);
  as_.lea(x86::rdx, stack_.place(callee.argument_slots));
  as_.call(x86::qword_ptr(x86::rsi, offsetof(vm::Method, entry)));
  check_pending();
  stack_.pop(callee.argument_slots);
  if (callee.result_slots != 0) as_.mov(stack_.push_register(callee.result_slots), x86::rax);
}

/// For getters and empty methods, which would cost several times as much to call.
bool Generator::inline_trivial(const vm::Method& callee) {
  // A method that has run is verified.
  if (callee.code == nullptr || callee.cells.load() == nullptr || callee.has(vm::flag::kSynchronized)) return false;
  if (const vm::Field* field = field_returned_by(callee)) {
    const x86::Gpq receiver = check_not_null(callee.argument_slots);
    load(x86::ptr(receiver, static_cast<std::int32_t>(field->offset)), field->type, callee.argument_slots, false);
    return true;
  }
  if (Op{callee.code->bytecode[0]} != Op::return_ || callee.intrinsic != vm::Intrinsic::none) return false;
  if (instruction_.op != Op::invokestatic && instruction_.op != Op::invokedynamic)
    check_not_null(callee.argument_slots);
  stack_.pop(callee.argument_slots);
  return true;
}

/// From the receiver's class id in ecx to the method in rsi.
void Generator::select_method(vm::Method& resolved) {
  const Label selected = as_.newLabel();
  const Label fails = to_interpreter();
  Label other_class = aside([this, selected, fails, &resolved] {
    as_.mov(x86::edi, x86::ecx);
    as_.mov(x86::rsi, &resolved);
    as_.lea(x86::rdx, profile());
    call(select_and_note);
    as_.mov(x86::rsi, x86::rax);
    as_.test(x86::rax, x86::rax);
    as_.jnz(selected);
    as_.jmp(fails);
  });
  for (vm::Class* klass : profiled_classes()) {
    vm::Method* target = vm::find_selected_method(*klass, resolved);
    if (target == nullptr) continue;
    as_.mov(x86::rsi, target);
    as_.cmp(x86::ecx, raw(klass->id));
    as_.short_().je(selected);
  }
  as_.jmp(other_class);
  as_.bind(selected);
}

void Generator::test_type() {
  const bool casts = instruction_.op == Op::checkcast;
  const vm::Class* wanted = vm::peek_class(*method_.owner, instruction_.index);
  stack_.flush();
  const Label done = as_.newLabel();
  // Null passes without the class being loaded, and is also instanceof's zero.
  as_.mov(x86::rax, stack_.place(1));
  as_.test(x86::rax, x86::rax);
  as_.short_().jz(done);
  if (wanted == nullptr || vm::type_profile(method_, instruction_).is_empty()) {
    as_.jmp(aside([this] { leave_out(); }));
  } else {
    as_.mov(x86::edi, x86::dword_ptr(x86::rax, offsetof(vm::Object, class_id)));
    for (const vm::Class* klass : profiled_classes()) {
      const bool is_instance = klass->is_subtype_of(*wanted);
      if (casts && !is_instance) continue;
      if (!casts) as_.mov(x86::eax, is_instance ? 1 : 0);
      as_.cmp(x86::edi, raw(klass->id));
      as_.short_().je(done);
    }
    as_.jmp(aside([this, casts, done, wanted] {
      save_position();
      as_.mov(x86::rsi, wanted);
      as_.lea(x86::rdx, profile());
      call(test_and_note);
      if (casts) {
        as_.test(x86::eax, x86::eax);
        as_.jz(to_interpreter());
      }
      as_.jmp(done);
    }));
  }
  as_.bind(done);
  if (casts) return;
  stack_.pop(1);
  as_.mov(stack_.push_register(1), x86::rax);
}

}  // namespace cojvm::jit::baseline
