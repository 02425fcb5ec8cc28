// The choice among instructions, and those that only compute.

#include "jit/frontend/translator.hpp"

namespace cojvm::jit {

using llvm::Value;
using vm::BasicType;
using vm::Instruction;
using vm::Op;

void Translator::translate(const Instruction& instruction) {
  const Op op = instruction.op;
  if (within(op, Op::aconst_null, Op::ldc2_w)) return push_constant(instruction);
  if (within(op, Op::iload, Op::aload)) {
    const Operand value = local(instruction.index);
    if (value.value == nullptr) throw Refusal{"reads a local that has no value"};
    return push(value);
  }
  if (is_local_store(op)) {
    const Operand value = pop();
    local(instruction.index) = value;
    if (op == Op::lstore || op == Op::dstore) local(instruction.index + 1) = {};
    return after_local_store();
  }
  if (within(op, Op::iaload, Op::saload) || within(op, Op::iastore, Op::sastore)) return access_element(op);
  if (within(op, Op::pop, Op::swap)) return shuffle_stack(op);
  if (within(op, Op::iadd, Op::lxor)) return arithmetic(op);
  if (within(op, Op::i2l, Op::i2s)) return convert(op);
  if (within(op, Op::lcmp, Op::dcmpg)) return compare(op);
  if (is_conditional_branch(op)) return branch(instruction);
  if (within(op, Op::ireturn, Op::return_)) return return_from(instruction);
  if (within(op, Op::getstatic, Op::putfield)) return access_field(op);
  if (within(op, Op::invokevirtual, Op::invokedynamic)) return invoke(instruction);
  if (within(op, Op::new_, Op::anewarray) || op == Op::multianewarray) return create(instruction);

  const auto pop_object = [&] {
    Operand object = pop();
    check_not_null(object);
    return object;
  };
  switch (op) {
    case Op::nop:
      return;
    case Op::iinc:
      local(instruction.index) = {ir_.CreateAdd(local(instruction.index).value, ir_.getInt32(instruction.value))};
      return;
    case Op::goto_:
      return jump(instruction.index);
    case Op::tableswitch:
    case Op::lookupswitch:
      return switch_on(instruction);
    case Op::checkcast:
    case Op::instanceof:
      return test_type(instruction);
    case Op::arraylength:
      return push(length_of(pop_object()));
    case Op::athrow:
      return throw_exception(pop_object());
    case Op::monitorenter:
      return lock(pop_object().value);
    case Op::monitorexit:
      return unlock(pop_object().value);
    default:
      throw Refusal{fmt::format("has the unknown instruction {}", raw(op))};
  }
}

void Translator::push_constant(const Instruction& instruction) {
  const Op op = instruction.op;
  if (op == Op::aconst_null) return push(ir_.null());
  if (op <= Op::iconst_5) return push(ir_.getInt32(distance(Op::iconst_m1, op) - 1));
  if (op <= Op::lconst_1) return push(ir_.getInt64(distance(Op::lconst_0, op)));
  if (op <= Op::fconst_2) return push(llvm::ConstantFP::get(ir_.getFloatTy(), distance(Op::fconst_0, op)));
  if (op <= Op::dconst_1) return push(llvm::ConstantFP::get(ir_.getDoubleTy(), distance(Op::dconst_0, op)));
  if (op <= Op::sipush) return push(ir_.getInt32(instruction.value));

  const vm::ConstantPool& pool = top_->method.owner->pool();
  const vm::Tag tag = pool.tag(instruction.index);
  if (tag >= vm::Tag::integer && tag <= vm::Tag::double_) {
    return push(ir_.constant({pool.bits(instruction.index)}, pool.loaded_type(instruction.index)));
  }
  const std::optional<vm::Value> value = linked_constant();
  if (!value) return;
  const BasicType type =
      tag == vm::Tag::dynamic ? vm::basic_type_of(pool.member(instruction.index).descriptor) : BasicType::reference;
  push(type == BasicType::reference ? object_constant(value->object()) : Operand{ir_.constant(*value, type)});
}

void Translator::shuffle_stack(Op op) {
  std::vector<Operand>& slots = path_.slots;
  if (op == Op::swap) return std::swap(slots.back(), slots[slots.size() - 2]);
  if (op <= Op::pop2) return slots.resize(slots.size() - 1 - distance(Op::pop, op));
  const unsigned count = 1 + distance(Op::dup, op) / 3;
  const unsigned skipped = distance(Op::dup, op) % 3;
  const std::vector<Operand> copies(slots.end() - count, slots.end());
  slots.insert(slots.end() - count - skipped, copies.begin(), copies.end());
}

void Translator::arithmetic(Op op) {
  using Binary = llvm::Instruction;
  Value* right = pop().value;
  const bool is_real = right->getType()->isFloatingPointTy();
  if (within(op, Op::ineg, Op::dneg)) return push(is_real ? ir_.CreateFNeg(right) : ir_.CreateNeg(right));

  Value* left = pop().value;
  llvm::Type* type = left->getType();
  if (op >= Op::ishl) {
    static constexpr std::array kBitwise{Binary::Shl, Binary::AShr, Binary::LShr, Binary::And, Binary::Or, Binary::Xor};
    if (op <= Op::lushr) right = ir_.CreateZExt(ir_.CreateAnd(right, type->getIntegerBitWidth() - 1), type);
    return push(ir_.CreateBinOp(kBitwise[distance(Op::ishl, op) / 2], left, right));
  }
  if (op >= Op::idiv && !is_real) return push(divide(left, right, op >= Op::irem));
  if (op >= Op::frem) return push(call_libm(op == Op::frem ? "fmodf" : "fmod", {left, right}));
  static constexpr std::array kInteger{Binary::Add, Binary::Sub, Binary::Mul};
  static constexpr std::array kReal{Binary::FAdd, Binary::FSub, Binary::FMul, Binary::FDiv};
  const unsigned kind = distance(Op::iadd, op) / 4;
  push(ir_.CreateBinOp(is_real ? kReal[kind] : kInteger[kind], left, right));
}

Value* Translator::divide(Value* dividend, Value* divisor, bool wants_remainder) {
  check(ir_.CreateIsNotNull(divisor), Failure::division_by_zero);
  // The least value over -1 wraps in Java, and traps in hardware.
  llvm::Type* type = divisor->getType();
  Value* is_minus_one = ir_.CreateICmpEQ(divisor, llvm::Constant::getAllOnesValue(type));
  Value* safe_divisor = ir_.CreateSelect(is_minus_one, llvm::ConstantInt::get(type, 1), divisor);
  if (wants_remainder) return ir_.CreateSRem(dividend, safe_divisor);
  Value* quotient = ir_.CreateSDiv(dividend, safe_divisor);
  return is_minus_one == ir_.getFalse() ? quotient : ir_.CreateSelect(is_minus_one, ir_.CreateNeg(dividend), quotient);
}

void Translator::convert(Op op) {
  Value* value = pop().value;
  const BasicType result = vm::facts_of(op).type;
  llvm::Type* from = value->getType();
  llvm::Type* to = ir_.memory_type(result);
  if (from->isIntegerTy()) {
    push(to->isIntegerTy() ? ir_.to_stack(ir_.CreateSExtOrTrunc(value, to), result) : ir_.CreateSIToFP(value, to));
  } else if (to->isIntegerTy()) {
    push(ir_.CreateIntrinsic(llvm::Intrinsic::fptosi_sat, {to, from}, {value}));
  } else {
    push(ir_.CreateFPCast(value, to));
  }
}

void Translator::compare(Op op) {
  Value* right = pop().value;
  Value* left = pop().value;
  const bool nan_is_less = op == Op::fcmpl || op == Op::dcmpl;
  Value* less = op == Op::lcmp ? ir_.CreateICmpSLT(left, right)
                : nan_is_less  ? ir_.CreateFCmpULT(left, right)
                               : ir_.CreateFCmpOLT(left, right);
  Value* differs = op == Op::lcmp ? ir_.CreateICmpNE(left, right) : ir_.CreateFCmpUNE(left, right);
  Value* result = ir_.CreateSelect(less, ir_.getInt32(-1), ir_.CreateZExt(differs, ir_.getInt32Ty()));
  if (!llvm::isa<llvm::Constant>(result)) comparisons_[result] = {op, left, right};
  push(result);
}

}  // namespace cojvm::jit
