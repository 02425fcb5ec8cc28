// Fields, elements, allocation and monitors.

#include "heap/cards.hpp"
#include "jit/baseline/generator.hpp"
#include "jit/baseline/helpers.hpp"
#include "jit/cpu/runtime_calls.hpp"
#include "vm/runtime/classes/coherence.hpp"
#include "vm/runtime/synchronization.hpp"

namespace cojvm::jit::baseline {

using vm::BasicType;
using vm::JavaThread;
using vm::Op;
using Kind = OperandStack::Operand::Kind;

namespace {

x86::Mem class_id_of(const x86::Gpq& object) { return x86::dword_ptr(object, offsetof(vm::Object, class_id)); }

}  // namespace

x86::Gpq Generator::check_not_null(unsigned from_top) {
  const OperandStack::Operand& operand = stack_.at(from_top);
  const bool is_receiver = operand.kind == Kind::local && operand.bits == 0 && outline_.keeps_receiver();
  const x86::Gpq object = stack_.in_register(from_top);
  if (!is_receiver) {
    as_.test(object, object);
    as_.jz(to_interpreter());
  }
  return object;
}

void Generator::access_field() {
  const vm::Field* field = vm::peek_field(method_, instruction_);
  if (field == nullptr || (field->is_static() && !field->owner->initialized)) return leave_out();
  const bool stores = instruction_.op == Op::putfield || instruction_.op == Op::putstatic;
  const unsigned operands = (field->is_static() ? 0 : 1) + (stores ? vm::slots_of(field->type) : 0);
  if (field->is_static()) as_.mov(x86::rcx, field->owner->mirror);
  const x86::Mem place =
      x86::ptr(field->is_static() ? x86::rcx : check_not_null(operands), static_cast<std::int32_t>(field->offset));
  const bool is_ordered = field->has(vm::flag::kVolatile) || vm::is_coherent(*method_.owner, *field);
  stores ? store(place, field->type, operands, is_ordered) : load(place, field->type, operands, is_ordered);
}

void Generator::access_element() {
  const bool stores = instruction_.op >= Op::iastore;
  const BasicType type = vm::facts_of(instruction_.op).type;
  const unsigned operands = 2 + (stores ? vm::slots_of(type) : 0);
  if (instruction_.op == Op::aastore) check_array_store();
  const x86::Gpq array = check_not_null(operands);
  const x86::Gpq index = stack_.in_register(operands - 1);
  as_.mov(index.r32(), index.r32());
  as_.cmp(index.r32(), x86::dword_ptr(array, offsetof(vm::Object, length)));
  as_.jae(to_interpreter());

  const x86::Mem place = x86::ptr(array, index, std::countr_zero(vm::bytes_of(type)), heap::kHeaderBytes);
  const bool is_coherent = vm::the_vm.is_distributed && (stores ? vm::is_coherent_element_store
                                                                : vm::is_coherent_element_load)(*method_.owner, type);
  if (!stores) return load(place, type, operands, is_coherent);
  if (type == BasicType::byte) {
    const x86::Gpq value = stack_.in_register(1);
    const Label narrowed = as_.newLabel();
    as_.cmp(class_id_of(array), raw(vm::primitive_array_class(BasicType::boolean).id));
    as_.short_().jne(narrowed);
    as_.and_(value.r32(), 1);
    as_.bind(narrowed);
  }
  store(place, type, operands, is_coherent);
}

void Generator::check_array_store() {
  if (stack_.at(1).kind == Kind::constant && stack_.at(1).bits == 0) return;
  stack_.flush();
  const Label fits = as_.newLabel();
  const Label fails = to_interpreter();
  as_.mov(x86::rdi, stack_.place(3));
  as_.mov(x86::rsi, stack_.place(1));
  as_.test(x86::rdi, x86::rdi);
  as_.jz(fails);
  as_.test(x86::rsi, x86::rsi);
  as_.jz(fits);
  as_.mov(x86::ecx, class_id_of(x86::rdi));
  if (const vm::Class* objects = vm::object_class().array_class.load()) {
    as_.cmp(x86::ecx, raw(objects->id));
    as_.je(fits);
  }
  as_.mov(x86::rdx, runtime::storable_classes.data());
  as_.mov(x86::ecx, x86::dword_ptr(x86::rdx, x86::rcx, std::countr_zero(sizeof(ClassId))));
  as_.cmp(x86::ecx, class_id_of(x86::rsi));
  as_.jne(aside([this, fits, fails] {
    save_position();
    call(runtime::can_store);
    as_.test(x86::eax, x86::eax);
    as_.jnz(fits);
    as_.jmp(fails);
  }));
  as_.bind(fits);
}

void Generator::load(x86::Mem place, BasicType type, unsigned popped, bool is_ordered) {
  if (is_ordered && vm::the_vm.is_distributed) {
    access_with_token(place, ordered_load(type));
    stack_.pop(popped);
    as_.mov(stack_.push_register(vm::slots_of(type)), x86::rax);
    return;
  }
  if (vm::wants_statistics()) save_position();  // So that a page fault can be placed.
  const unsigned bytes = vm::bytes_of(type);
  const bool is_signed = type == BasicType::byte || type == BasicType::short_;
  place.setSize(bytes);
  stack_.pop(popped);
  as_.emit(bytes >= 4  ? x86::Inst::kIdMov
           : is_signed ? x86::Inst::kIdMovsx
                       : x86::Inst::kIdMovzx,
           sized(stack_.push_register(vm::slots_of(type)), std::max(bytes, 4U)), place);
}

void Generator::store(x86::Mem place, BasicType type, unsigned popped, bool is_ordered) {
  const bool needs_card =
      type == BasicType::reference && (stack_.at(1).kind != Kind::constant || stack_.at(1).bits != 0);
  stack_.load(x86::rdx, vm::slots_of(type));
  if (type == BasicType::boolean) as_.and_(x86::edx, 1);
  if (is_ordered && vm::the_vm.is_distributed) {
    access_with_token(place, ordered_store(type));
    return stack_.pop(popped);
  }
  if (vm::wants_statistics()) save_position();
  as_.emit(is_ordered ? x86::Inst::kIdXchg : x86::Inst::kIdMov, place, sized(x86::rdx, vm::bytes_of(type)));
  if (needs_card) {
    as_.lea(x86::rax, place);
    as_.shr(x86::rax, heap::kCardShift);
    as_.mov(x86::byte_ptr(x86::rax), raw(heap::Card::dirty));
  }
  stack_.pop(popped);
}

/// A value to store is in rdx.
void Generator::access_with_token(const x86::Mem& place, const void* access) {
  as_.lea(x86::rcx, place);
  stack_.flush();
  save_position();
  as_.mov(x86::rdi, kThread);
  as_.mov(x86::rsi, x86::rcx);
  call(access);
}

void Generator::create() {
  const Op op = instruction_.op;
  vm::Class* klass = op == Op::newarray ? &vm::primitive_array_class(vm::newarray_type(instruction_.index))
                                        : vm::peek_class(*method_.owner, instruction_.index);
  if (klass != nullptr && op == Op::anewarray) klass = klass->array_class.load();
  if (klass == nullptr) return leave_out();
  if (op == Op::new_ && (!klass->initialized || (klass->flags & vm::flag::kAbstract) != 0)) return leave_out();
  stack_.flush();
  if (op == Op::multianewarray) {
    save_position();
    as_.mov(x86::rdi, kThread);
    as_.mov(x86::rsi, klass);
    as_.lea(x86::rdx, stack_.place(instruction_.value));
    as_.mov(x86::ecx, instruction_.value);
    call(allocate_nested);
    check_pending();
  } else {
    allocate(*klass);
  }
  stack_.pop(op == Op::new_ ? 0 : op == Op::multianewarray ? instruction_.value : 1);
  as_.mov(stack_.push_register(1), x86::rax);
}

/// As heap::Mutator::allocate. The object ends up in rax.
void Generator::allocate(vm::Class& klass) {
  const Label done = as_.newLabel();
  const Label slow = aside([this, done, &klass] {
    save_position();
    as_.mov(x86::rdi, kThread);
    as_.mov(x86::rsi, &klass);
    call(runtime::allocate);
    check_pending();
    as_.jmp(done);
  });
  const auto granule = static_cast<std::int32_t>(heap::kGranuleBytes);
  const std::size_t buffer = offsetof(JavaThread, buffers) + raw(klass.shape.content) * sizeof(heap::AllocationBuffer);
  const x86::Mem cursor = thread_field(buffer + offsetof(heap::AllocationBuffer, cursor));
  as_.mov(x86::rax, cursor);
  if (klass.is_array()) {
    // A negative length counts as one that no buffer has room for.
    x86::Mem length = stack_.place(1);
    length.setSize(4);
    as_.mov(x86::edx, length);
    as_.lea(x86::rcx, x86::ptr(x86::rax, x86::rdx, std::countr_zero(vm::bytes_of(klass.component->type)),
                               heap::kHeaderBytes + granule - 1));
    as_.and_(x86::rcx, -granule);
  } else {
    as_.xor_(x86::edx, x86::edx);
    as_.lea(x86::rcx,
            x86::ptr(x86::rax, (static_cast<std::int32_t>(klass.shape.instance_bytes) + granule - 1) & -granule));
  }
  as_.cmp(x86::rcx, thread_field(buffer + offsetof(heap::AllocationBuffer, limit)));
  klass.has_finalizer ? as_.jmp(slow) : as_.ja(slow);
  as_.mov(cursor, x86::rcx);
  as_.prefetcht1(x86::ptr(x86::rax, heap::kBufferBytes));
  as_.mov(x86::rcx, x86::rax);
  as_.shr(x86::rcx, std::countr_zero(heap::kGranuleBytes));
  as_.add(x86::rcx, thread_field(offsetof(JavaThread, granule_table)));
  as_.mov(x86::byte_ptr(x86::rcx), raw(heap::Granule::object));
  as_.mov(class_id_of(x86::rax), raw(klass.id));
  if (klass.is_array()) as_.mov(x86::dword_ptr(x86::rax, offsetof(vm::Object, length)), x86::edx);
  as_.bind(done);
}

void Generator::use_monitor() {
  as_.mov(x86::rcx, check_not_null(1));
  stack_.flush();
  save_position();
  as_.mov(x86::rdi, kThread);
  as_.mov(x86::rsi, x86::rcx);
  call(instruction_.op == Op::monitorenter ? vm::enter_monitor_from_java : vm::exit_monitor);
  check_pending();
  stack_.pop(1);
}

}  // namespace cojvm::jit::baseline
