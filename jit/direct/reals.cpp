// Arithmetic on floats and doubles. Above a float, a register or a slot may hold anything.

#include "jit/direct/writer.hpp"

namespace cojvm::jit::direct {

using llvm::Instruction;
using llvm::Value;
using namespace x86::Inst;

namespace {

/// The operands of roundsd, each with "raise no exception".
enum Rounding : std::uint8_t { to_nearest = 8, down, up };

asmjit::InstId by_width(const Value& value, asmjit::InstId for_float, asmjit::InstId for_double) {
  return bytes_of(value.getType()) == 8 ? for_double : for_float;
}

asmjit::InstId instruction_for(const llvm::BinaryOperator& operation) {
  switch (operation.getOpcode()) {
    case Instruction::FAdd:
      return by_width(operation, kIdAddss, kIdAddsd);
    case Instruction::FSub:
      return by_width(operation, kIdSubss, kIdSubsd);
    case Instruction::FMul:
      return by_width(operation, kIdMulss, kIdMulsd);
    case Instruction::FDiv:
      return by_width(operation, kIdDivss, kIdDivsd);
    default:
      throw Refusal{"has a remainder of reals"};
  }
}

}  // namespace

void Writer::compute_real(llvm::BinaryOperator& operation) {
  Value* left = operation.getOperand(0);
  Value* right = operation.getOperand(1);
  x86::Xmm target = real_target(operation);
  if (operation.isCommutative() && where(right) == Location::of(target)) std::swap(left, right);
  if (where(right) == Location::of(target) && where(left) != where(right)) target = kRealScratch;
  move(Location::of(target), where(left));
  as_.emit(instruction_for(operation), target, source(right, kSecondRealScratch));
  define(operation, target);
}

/// With xorps it flips the sign, and with andps it clears it.
void Writer::change_sign(Instruction& operation, asmjit::InstId bit_operation) {
  const std::uint64_t sign = std::uint64_t{1} << (8 * bytes_of(operation.getType()) - 1);
  const x86::Xmm target = real_target(operation);
  move(Location::of(target), where(operation.getOperand(0)));
  move(Location::of(kSecondRealScratch), {Location::Kind::constant, bit_operation == kIdXorps ? sign : sign - 1});
  as_.emit(bit_operation, target, kSecondRealScratch);
  define(operation, target);
}

void Writer::convert_real(llvm::CastInst& cast) {
  Value* operand = cast.getOperand(0);
  const unsigned bytes = bytes_of(cast.getSrcTy());
  if (cast.getOpcode() == Instruction::BitCast) {
    if (bytes_of(cast.getType()) == 8 || cast.getType()->isFloatTy()) return move(homes_.of(&cast), where(operand));
    const x86::Gpq target = integer_target(cast);
    as_.movd(target.r32(), in_register(operand, kRealScratch));
    return define(cast, target);
  }
  const x86::Xmm target = real_target(cast);
  if (cast.getOpcode() == Instruction::SIToFP) {
    if (bytes < 4) throw Refusal{"converts a narrow integer"};
    as_.xorps(target, target);  // Or else the result waits for the register's last value.
    as_.emit(by_width(cast, kIdCvtsi2ss, kIdCvtsi2sd), target, sized(in_register(operand, x86::rax), bytes));
  } else {
    move(Location::of(target), where(operand));
    as_.emit(by_width(cast, kIdCvtsd2ss, kIdCvtss2sd), target, target);
  }
  define(cast, target);
}

void Writer::call_real_intrinsic(llvm::IntrinsicInst& call) {
  namespace id = llvm::Intrinsic;
  const x86::Xmm target = real_target(call);
  const auto round = [&](Rounding way) {
    require(features().hasSSE4_1());
    move(Location::of(target), where(call.getArgOperand(0)));
    as_.emit(by_width(call, kIdRoundss, kIdRoundsd), target, target, asmjit::Imm(raw(way)));
    define(call, target);
  };
  switch (call.getIntrinsicID()) {
    case id::fabs:
      return change_sign(call, kIdAndps);
    case id::sqrt:
      move(Location::of(target), where(call.getArgOperand(0)));
      as_.emit(by_width(call, kIdSqrtss, kIdSqrtsd), target, target);
      return define(call, target);
    case id::floor:
      return round(down);
    case id::ceil:
      return round(up);
    case id::rint:
      return round(to_nearest);
    case id::minimum:
    case id::maximum:
      return choose_real(call, call.getIntrinsicID() == id::minimum);
    case id::fptosi_sat:
      return truncate_real(call);
    default:
      throw Refusal{fmt::format("calls {}", call.getCalledFunction()->getName().str())};
  }
}

// The processor's own choice is right only for operands that are ordered and differ.
void Writer::choose_real(llvm::IntrinsicInst& call, bool wants_less) {
  const Label chosen = as_.newLabel();
  move(Location::of(kRealScratch), where(call.getArgOperand(0)));
  const x86::Xmm other = in_register(call.getArgOperand(1), kSecondRealScratch);
  as_.emit(by_width(call, kIdUcomiss, kIdUcomisd), kRealScratch, other);
  as_.je(aside([this, &call, chosen, other, wants_less] {
    const Label unordered = as_.newLabel();
    as_.short_().jp(unordered);
    as_.emit(wants_less ? kIdOrps : kIdAndps, kRealScratch, other);  // For the two zeros.
    as_.jmp(chosen);
    as_.bind(unordered);
    as_.emit(by_width(call, kIdAddss, kIdAddsd), kRealScratch, other);
    as_.jmp(chosen);
  }));
  as_.emit(wants_less ? by_width(call, kIdMinss, kIdMinsd) : by_width(call, kIdMaxss, kIdMaxsd), kRealScratch, other);
  as_.bind(chosen);
  define(call, kRealScratch);
}

// The processor gives the least integer for all that is out of range.
void Writer::truncate_real(llvm::IntrinsicInst& call) {
  const Value& operand = *call.getArgOperand(0);
  const unsigned bytes = bytes_of(call.getType());
  if (bytes < 4) throw Refusal{"converts to a narrow integer"};
  const x86::Xmm real = in_register(call.getArgOperand(0), kRealScratch);
  const x86::Gp result = sized(integer_target(call), bytes);
  const Label done = as_.newLabel();
  as_.emit(by_width(operand, kIdCvttss2si, kIdCvttsd2si), result, real);
  as_.cmp(result, 1);
  as_.jo(aside([this, &operand, real, result, done] {
    const Label is_no_number = as_.newLabel();
    as_.xorps(kSecondRealScratch, kSecondRealScratch);
    as_.emit(by_width(operand, kIdUcomiss, kIdUcomisd), real, kSecondRealScratch);
    as_.short_().jp(is_no_number);
    as_.jb(done);
    as_.not_(result);
    as_.jmp(done);
    as_.bind(is_no_number);
    as_.xor_(result, result);
    as_.jmp(done);
  }));
  as_.bind(done);
  define(call, integer_target(call));
}

}  // namespace cojvm::jit::direct
