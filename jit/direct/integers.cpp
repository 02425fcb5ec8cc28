// Arithmetic on integers.

#include <llvm/Support/DivisionByConstantInfo.h>

#include "jit/direct/writer.hpp"

namespace cojvm::jit::direct {

using llvm::Instruction;
using llvm::Value;
using namespace x86::Inst;

namespace {

/// Narrower types are computed in 32 bits.
unsigned working_bytes(const Value& value) { return std::max(bytes_of(value.getType()), 4U); }

void require_whole_word(const Value& value) {
  if (bytes_of(value.getType()) < 4) throw Refusal{"computes with the sign of a narrow integer"};
}

asmjit::InstId instruction_for(Instruction::BinaryOps operation) {
  switch (operation) {
    case Instruction::Add:
      return kIdAdd;
    case Instruction::Sub:
      return kIdSub;
    case Instruction::Mul:
      return kIdImul;
    case Instruction::And:
      return kIdAnd;
    case Instruction::Or:
      return kIdOr;
    default:
      return kIdXor;
  }
}

}  // namespace

void Writer::compute_integer(llvm::BinaryOperator& operation) {
  if (operation.isShift()) return shift(operation);
  if (operation.isIntDivRem()) return divide(operation);
  const unsigned bytes = working_bytes(operation);
  Value* left = operation.getOperand(0);
  Value* right = operation.getOperand(1);
  x86::Gpq target = integer_target(operation);
  if (operation.isCommutative() && (where(right) == Location::of(target) || llvm::isa<llvm::Constant>(left)))
    std::swap(left, right);
  if (where(right) == Location::of(target) && where(left) != where(right)) target = x86::rax;

  const asmjit::Operand second = source(right, bytes, x86::rcx);
  const Location first = where(left);
  const bool adds_elsewhere = operation.getOpcode() == Instruction::Add && !second.isMem() &&
                              first.kind == Location::Kind::integer_register && first != Location::of(target);
  if (adds_elsewhere) {
    as_.lea(sized(target, bytes),
            second.isImm() ? x86::ptr(first.integer_register(), second.as<asmjit::Imm>().valueAs<std::int32_t>())
                           : x86::ptr(first.integer_register(), second.as<x86::Gp>().r64()));
  } else {
    move(Location::of(target), first);
    as_.emit(instruction_for(operation.getOpcode()), sized(target, bytes), second);
  }
  if (bytes_of(operation.getType()) < 4 && !operation.isBitwiseLogicOp())
    cut_to_size(target, target, operation.getType());
  define(operation, target);
}

void Writer::shift(llvm::BinaryOperator& operation) {
  const Instruction::BinaryOps kind = operation.getOpcode();
  if (kind == Instruction::AShr) require_whole_word(operation);
  const asmjit::InstId instruction = kind == Instruction::Shl ? kIdShl : kind == Instruction::AShr ? kIdSar : kIdShr;
  const x86::Gpq target = integer_target(operation);
  const Location count = where(operation.getOperand(1));
  const bool is_constant = count.kind == Location::Kind::constant;
  if (!is_constant) move(Location::of(x86::rcx), count);
  move(Location::of(target), where(operation.getOperand(0)));
  const x86::Gp shifted = sized(target, working_bytes(operation));
  is_constant ? as_.emit(instruction, shifted, asmjit::Imm(count.number % 64))
              : as_.emit(instruction, shifted, x86::cl);
  if (bytes_of(operation.getType()) < 4) cut_to_size(target, target, operation.getType());
  define(operation, target);
}

void Writer::divide(llvm::BinaryOperator& operation) {
  require_whole_word(operation);
  const unsigned bytes = bytes_of(operation.getType());
  const Instruction::BinaryOps kind = operation.getOpcode();
  const bool is_signed = kind == Instruction::SDiv || kind == Instruction::SRem;
  if (const auto* known = llvm::dyn_cast<llvm::ConstantInt>(operation.getOperand(1))) {
    const llvm::APInt& divisor = known->getValue();
    if (is_signed && divisor.sgt(1)) return divide_by_constant(operation, divisor);
    if (kind == Instruction::UDiv && divisor.isPowerOf2()) {
      const x86::Gpq target = integer_target(operation);
      move(Location::of(target), where(operation.getOperand(0)));
      as_.shr(target, divisor.logBase2());
      return define(operation, target);
    }
  }
  const x86::Gp divisor = sized(in_register(operation.getOperand(1), x86::rcx), bytes);
  move(Location::of(x86::rax), where(operation.getOperand(0)));
  if (is_signed) {
    bytes == 8 ? as_.cqo() : as_.cdq();
    as_.idiv(divisor);
  } else {
    as_.xor_(x86::edx, x86::edx);
    as_.div(divisor);
  }
  define(operation, kind == Instruction::SDiv || kind == Instruction::UDiv ? x86::rax : x86::rdx);
}

/// Multiplies by the reciprocal of a divisor above one.
void Writer::divide_by_constant(llvm::BinaryOperator& operation, const llvm::APInt& divisor) {
  const unsigned bytes = bytes_of(operation.getType());
  const auto reciprocal = llvm::SignedDivisionByConstantInfo::get(divisor);
  const x86::Gp dividend = sized(in_register(operation.getOperand(0), x86::rcx), bytes);
  const x86::Gp quotient = sized(x86::rdx, bytes);
  const x86::Gp other = sized(x86::rax, bytes);
  as_.mov(other, reciprocal.Magic.getSExtValue());
  as_.emit(kIdImul, quotient, other, dividend);
  if (reciprocal.Magic.isNegative()) as_.add(quotient, dividend);
  if (reciprocal.ShiftAmount != 0) as_.sar(quotient, reciprocal.ShiftAmount);
  as_.mov(other, dividend);
  as_.shr(other, 8 * bytes - 1);
  as_.add(quotient, other);
  if (operation.getOpcode() == Instruction::SDiv) return define(operation, x86::rdx);
  as_.emit(kIdImul, quotient, source(operation.getOperand(1), bytes, x86::rax));
  as_.mov(other, dividend);
  as_.sub(other, quotient);
  define(operation, x86::rax);
}

void Writer::resize(llvm::CastInst& cast) {
  const x86::Gpq target = integer_target(cast);
  const x86::Gpq operand = in_register(cast.getOperand(0), x86::rax);
  const unsigned bytes = bytes_of(cast.getSrcTy());
  if (cast.getOpcode() != Instruction::SExt) {
    cut_to_size(target, operand, cast.getType());
    return define(cast, target);
  }
  const x86::Gp wide = sized(target, working_bytes(cast));
  if (cast.getSrcTy()->isIntegerTy(1)) {
    as_.mov(target, operand);
    as_.neg(wide);
  } else {
    as_.emit(bytes == 4 ? kIdMovsxd : kIdMovsx, wide, sized(operand, bytes));
  }
  if (bytes_of(cast.getType()) < 4) cut_to_size(target, target, cast.getType());
  define(cast, target);
}

void Writer::cut_to_size(const x86::Gpq& target, const x86::Gpq& from, const llvm::Type* type) {
  const unsigned bytes = bytes_of(type);
  if (bytes == 8) return move(Location::of(target), Location::of(from));
  as_.emit(bytes == 4 ? kIdMov : kIdMovzx, target.r32(), sized(from, bytes));
  if (type->isIntegerTy(1)) as_.and_(target.r32(), 1);
}

void Writer::call_intrinsic(llvm::IntrinsicInst& call) {
  namespace id = llvm::Intrinsic;
  if (const auto* choice = llvm::dyn_cast<llvm::MinMaxIntrinsic>(&call))
    return choose_integer(call, choice->getPredicate());
  switch (call.getIntrinsicID()) {
    case id::assume:
    case id::lifetime_start:
    case id::lifetime_end:
      return;
    case id::prefetch:
      return prefetch(call);
    case id::ctpop:
      return count_bits(call, kIdPopcnt, features().hasPOPCNT());
    case id::ctlz:
      return count_bits(call, kIdLzcnt, features().hasLZCNT());
    case id::cttz:
      return count_bits(call, kIdTzcnt, features().hasBMI());
    case id::abs: {
      require_whole_word(call);
      const x86::Gp operand = sized(in_register(call.getArgOperand(0), x86::rcx), working_bytes(call));
      const x86::Gp result = sized(x86::rax, working_bytes(call));
      as_.mov(result, operand);
      as_.neg(result);
      as_.cmovs(result, operand);
      return define(call, x86::rax);
    }
    case id::bswap: {
      const x86::Gpq target = integer_target(call);
      move(Location::of(target), where(call.getArgOperand(0)));
      bytes_of(call.getType()) == 2 ? as_.rol(target.r16(), 8) : as_.bswap(sized(target, working_bytes(call)));
      return define(call, target);
    }
    default:
      return call_real_intrinsic(call);
  }
}

void Writer::choose_integer(llvm::IntrinsicInst& call, llvm::CmpInst::Predicate keeps_first) {
  const x86::CondCode holds = compare_integers(keeps_first, call.getArgOperand(0), call.getArgOperand(1));
  move(Location::of(x86::rax), where(call.getArgOperand(1)));
  as_.cmov(holds, x86::rax, in_register(call.getArgOperand(0), x86::rcx));
  define(call, x86::rax);
}

void Writer::count_bits(llvm::IntrinsicInst& call, asmjit::InstId operation, bool is_available) {
  require(is_available);
  require_whole_word(call);
  const unsigned bytes = working_bytes(call);
  as_.emit(operation, sized(integer_target(call), bytes), sized(in_register(call.getArgOperand(0), x86::rax), bytes));
  define(call, integer_target(call));
}

}  // namespace cojvm::jit::direct
