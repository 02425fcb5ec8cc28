// The walk over a method, the moves of data within its frame, and its jumps.

#include "jit/baseline/generator.hpp"

#include "vm/interpreter/interpreter.hpp"
#include "vm/runtime/vm.hpp"

namespace cojvm::jit::baseline {

using vm::BasicType;
using vm::Op;
using vm::Value;
using x86::CondCode;

namespace {

constexpr std::size_t kCasesInARow = 3;

/// With the return address and two saved registers, the stack is aligned for calls.
std::uint32_t padded(std::uint32_t bytes) { return bytes | sizeof(Value); }

}  // namespace

Generator::Generator(BaselineCode& code, const Outline& outline)
    : code_(code),
      method_(code.method),
      outline_(outline),
      region_entries_(vm::region_entries_of(method_)),
      frame_offset_(vm::frame_slots(method_) * sizeof(Value)),
      frame_bytes_(padded(frame_offset_ + sizeof(vm::InterpretedFrame))),
      stack_(as_, method_.max_locals),
      joins_(method_.code->bytecode.size()) {
  for (std::uint32_t bci = 0; bci < joins_.size(); ++bci) {
    if (outline.at(bci).is_join) joins_[bci].start = as_.newLabel();
    if (outline.at(bci).is_loop_header) joins_[bci].again = as_.newLabel();
  }
}

void Generator::generate() {
  emit_entry();
  const base::ByteView bytecode = method_.code->bytecode;
  for (std::uint32_t bci = 0; bci < bytecode.size(); bci = instruction_.next()) {
    instruction_ = vm::decode_instruction(bytecode, bci);
    if (outline_.at(bci).is_join) begin_block();
    if (is_reachable_) emit_instruction();
  }
  // One aside may add another.
  while (!asides_.empty()) {
    for (Aside& aside : std::exchange(asides_, {})) {
      as_.bind(aside.label);
      instruction_ = aside.instruction;
      stack_.restore(std::move(aside.operands));
      aside.body();
    }
  }
  emit_stand_in();
  if (!code_.loops.empty()) emit_loop_entry();
  code_.instructions = install_code(assembly_.bytes());
}

void Generator::begin_block() {
  const Join& join = joins_[instruction_.bci];
  if (is_reachable_) stack_.flush();
  stack_.reset(outline_.at(instruction_.bci).depth);
  if (join.again.isValid()) {
    if (is_reachable_) as_.short_().jmp(join.start);
    as_.bind(join.again);
    const Label attend = aside([this] { jump_to_interpreter(loop_needs_attention_); });
    if (code_.counts) {
      as_.mov(x86::rax, &method_.loops_until_hot);
      as_.sub(x86::dword_ptr(x86::rax), 1);
      as_.js(attend);
    }
    as_.cmp(thread_field(offsetof(vm::JavaThread, poll_requested), 4), 0);
    as_.jne(attend);
    if (vm::moves_threads()) {
      as_.cmp(thread_field(offsetof(vm::JavaThread, itinerary.wants_to_move), 4), 0);
      as_.jne(attend);
    }
    code_.loops.emplace_back(instruction_.bci, as_.offset());
  }
  as_.bind(join.start);
  is_reachable_ = true;
}

void Generator::emit_instruction() {
  const Op op = instruction_.op;
  const BasicType type = vm::facts_of(op).type;
  if (within(op, Op::iload, Op::aload)) return stack_.push_local(instruction_.index, type);
  if (within(op, Op::istore, Op::astore)) {
    if (std::ranges::count(region_entries_, instruction_.bci) != 0) return jump_to_interpreter(rare_);
    return stack_.pop_to_local(instruction_.index, vm::slots_of(type));
  }
  if (within(op, Op::aconst_null, Op::ldc2_w)) return push_constant();
  if (within(op, Op::iaload, Op::saload) || within(op, Op::iastore, Op::sastore)) return access_element();
  if (within(op, Op::pop, Op::swap)) return shuffle();
  if (within(op, Op::iadd, Op::iinc)) return compute();
  if (within(op, Op::i2l, Op::i2s)) return convert();
  if (within(op, Op::lcmp, Op::dcmpg)) return compare();
  if (is_conditional_branch(op)) return branch();
  if (within(op, Op::ireturn, Op::return_)) return return_value();
  if (within(op, Op::getstatic, Op::putfield)) return access_field();
  if (within(op, Op::invokevirtual, Op::invokedynamic)) return invoke();
  if (within(op, Op::new_, Op::anewarray) || op == Op::multianewarray) return create();
  switch (op) {
    case Op::nop:
      return;
    case Op::goto_:
      stack_.flush();
      as_.jmp(label_for(instruction_.index));
      is_reachable_ = false;
      return;
    case Op::jsr:
      return call_subroutine();
    case Op::ret:
      return return_from_subroutine();
    case Op::tableswitch:
    case Op::lookupswitch:
      stack_.load(x86::rcx, 1);
      stack_.pop(1);
      stack_.flush();
      select_case(vm::switch_cases(method_.code->bytecode, instruction_));
      is_reachable_ = false;
      return;
    case Op::arraylength:
      return load(x86::ptr(check_not_null(1), offsetof(vm::Object, length)), BasicType::int_, 1, false);
    case Op::checkcast:
    case Op::instanceof:
      return test_type();
    case Op::monitorenter:
    case Op::monitorexit:
      return use_monitor();
    default:
      COJVM_CHECK(op == Op::athrow, "no baseline code for opcode {}", raw(op));
      return jump_to_interpreter(rare_);
  }
}

void Generator::push_constant() {
  const Op op = instruction_.op;
  const auto push = [&]<typename T>(T number) { stack_.push_constant(Value::of(number).bits, vm::kSlotsOf<T>); };
  if (op == Op::aconst_null) return push(0);
  if (op <= Op::iconst_5) return push(static_cast<std::int32_t>(distance(Op::iconst_m1, op)) - 1);
  if (op <= Op::lconst_1) return push(std::int64_t{distance(Op::lconst_0, op)});
  if (op <= Op::fconst_2) return push(static_cast<float>(distance(Op::fconst_0, op)));
  if (op <= Op::dconst_1) return push(static_cast<double>(distance(Op::dconst_0, op)));
  if (op <= Op::sipush) return push(instruction_.value);
  const std::optional<Value> value = vm::peek_constant(*method_.owner, instruction_.index);
  if (!value) return leave_out();
  stack_.push_constant(value->bits, op == Op::ldc2_w ? 2 : 1);
}

void Generator::shuffle() {
  const Op op = instruction_.op;
  if (op <= Op::pop2) return stack_.pop(1 + distance(Op::pop, op));
  if (op == Op::dup) return stack_.duplicate_top();
  stack_.flush();
  const auto move = [&](unsigned to, unsigned from) {
    as_.mov(x86::rax, stack_.place(from));
    as_.mov(stack_.place(to), x86::rax);
  };
  // A swap is a dup_x1 and a pop.
  const unsigned form = distance(Op::dup, op == Op::swap ? Op::dup_x1 : op);
  const unsigned copied = 1 + form / 3;
  const unsigned skipped = form % 3;
  stack_.push_in_place(copied);
  for (unsigned place = 1; place <= copied + skipped; ++place) move(place, place + copied);
  for (unsigned place = 1; skipped != 0 && place <= copied; ++place) move(place + copied + skipped, place);
  if (op == Op::swap) stack_.pop(1);
}

Label Generator::label_for(std::uint32_t target) {
  return target <= instruction_.bci ? joins_[target].again : joins_[target].start;
}

void Generator::branch() {
  static constexpr std::array kRelations{CondCode::kE,  CondCode::kNE, CondCode::kL,
                                         CondCode::kGE, CondCode::kG,  CondCode::kLE};
  const Op op = instruction_.op;
  const bool tests_null = op == Op::ifnull || op == Op::ifnonnull;
  const unsigned bytes = op >= Op::if_acmpeq ? 8 : 4;
  const unsigned operands = within(op, Op::if_icmpeq, Op::if_acmpne) ? 2 : 1;
  const x86::Gp left = sized(stack_.in_register(operands), bytes);
  if (operands == 2) {
    as_.emit(x86::Inst::kIdCmp, left, stack_.source(1, bytes));
  } else {
    as_.test(left, left);
  }
  stack_.pop(operands);
  stack_.flush();

  const CondCode relation = kRelations[distance(tests_null ? Op::ifnull : Op::ifeq, op) % kRelations.size()];
  if (!code_.counts) {
    as_.j(relation, label_for(instruction_.index));
    return;
  }
  const Label not_taken = as_.newLabel();
  as_.short_().j(x86::negateCond(relation), not_taken);
  count(offsetof(vm::BranchProfile, taken));
  as_.jmp(label_for(instruction_.index));
  as_.bind(not_taken);
  count(offsetof(vm::BranchProfile, not_taken));
}

void Generator::count(std::size_t offset_in_profile) { as_.add(profile(offset_in_profile), 1); }

/// A binary search for the key in ecx.
void Generator::select_case(std::span<const std::pair<std::int32_t, std::uint32_t>> cases) {
  if (cases.size() <= kCasesInARow) {
    for (const auto& [key, target] : cases) {
      as_.cmp(x86::ecx, key);
      as_.je(label_for(target));
    }
    as_.jmp(label_for(instruction_.index));
    return;
  }
  const std::size_t middle = cases.size() / 2;
  const Label upper_half = as_.newLabel();
  as_.cmp(x86::ecx, cases[middle].first);
  as_.jge(upper_half);
  select_case(cases.first(middle));
  as_.bind(upper_half);
  select_case(cases.subspan(middle));
}

// As in the interpreter, a return address is that of a cell.
void Generator::call_subroutine() {
  as_.lea(stack_.push_register(1), x86::ptr(kCells, static_cast<std::int32_t>(instruction_.next() * vm::kCellBytes)));
  stack_.flush();
  as_.jmp(label_for(instruction_.index));
  is_reachable_ = false;
}

void Generator::return_from_subroutine() {
  stack_.flush();
  as_.mov(x86::rcx, OperandStack::local(instruction_.index));
  as_.sub(x86::rcx, kCells);
  for (const std::uint32_t bci : outline_.return_addresses()) {
    if (std::cmp_not_equal(outline_.at(bci).depth, stack_.depth())) continue;
    as_.cmp(x86::rcx, bci * vm::kCellBytes);
    as_.je(joins_[bci].start);
  }
  jump_to_interpreter(rare_);
}

void Generator::return_value() {
  const BasicType type = method_.result_type;
  if (instruction_.op != Op::return_) stack_.load(x86::rax, vm::slots_of(type));
  if (type == BasicType::boolean) as_.and_(x86::eax, 1);
  if (type == BasicType::byte) as_.movsx(x86::eax, x86::al);
  if (type == BasicType::char_) as_.movzx(x86::eax, x86::ax);
  if (type == BasicType::short_) as_.movsx(x86::eax, x86::ax);
  emit_exit();
  is_reachable_ = false;
}

}  // namespace cojvm::jit::baseline
