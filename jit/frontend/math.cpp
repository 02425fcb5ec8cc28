// Methods of the class library that are pure functions of numbers, and that LLVM or libm know better than bytecode.

#include "jit/frontend/translator.hpp"

namespace cojvm::jit {

using llvm::Value;
using vm::Intrinsic;

namespace {

Value* multiply_high(Emitter& ir, Value* left, Value* right) {
  Value* product = ir.CreateMul(ir.CreateSExt(left, ir.getInt128Ty()), ir.CreateSExt(right, ir.getInt128Ty()));
  return ir.CreateTrunc(ir.CreateLShr(product, 64), left->getType());
}

}  // namespace

Value* Translator::call_libm(std::string_view name, llvm::ArrayRef<Value*> arguments) {
  llvm::CallInst* call = ir_.call_named(fmt::format("{}{}", kMathPrefix, name), arguments[0]->getType(), arguments,
                                        llvm::MemoryEffects::none());
  call->getCalledFunction()->addFnAttr(llvm::Attribute::Speculatable);
  return call;
}

Value* Translator::math_intrinsic(const vm::Method& method, const Arguments& arguments) {
  namespace llvm_id = llvm::Intrinsic;
  llvm::SmallVector<Value*> x;
  for (const Operand& argument : arguments) x.push_back(argument.value);
  const auto is_integer = [&] { return x[0]->getType()->isIntegerTy(); };
  const auto apply = [&](llvm_id::ID id) { return ir_.CreateIntrinsic(id, {x[0]->getType()}, x); };
  // LLVM's flag would make the result poison for zero, or for the least value.
  const auto apply_totally = [&](llvm_id::ID id) { return ir_.CreateBinaryIntrinsic(id, x[0], ir_.getFalse()); };
  const auto as_int = [&](Value* count) { return ir_.CreateTrunc(count, ir_.getInt32Ty()); };

  switch (method.intrinsic) {
    case Intrinsic::minimum:
      return apply(is_integer() ? llvm_id::smin : llvm_id::minimum);
    case Intrinsic::maximum:
      return apply(is_integer() ? llvm_id::smax : llvm_id::maximum);
    case Intrinsic::absolute:
      return is_integer() ? apply_totally(llvm_id::abs) : apply(llvm_id::fabs);
    case Intrinsic::square_root:
      return apply(llvm_id::sqrt);
    case Intrinsic::floor:
      return apply(llvm_id::floor);
    case Intrinsic::ceiling:
      return apply(llvm_id::ceil);
    case Intrinsic::round_to_even:
      return apply(llvm_id::rint);
    case Intrinsic::multiply_add:
      return apply(llvm_id::fma);
    case Intrinsic::multiply_high:
      return multiply_high(ir_, x[0], x[1]);
    case Intrinsic::count_bits:
      return as_int(apply(llvm_id::ctpop));
    case Intrinsic::count_leading_zeros:
      return as_int(apply_totally(llvm_id::ctlz));
    case Intrinsic::count_trailing_zeros:
      return as_int(apply_totally(llvm_id::cttz));
    case Intrinsic::reverse_bytes:
      return apply(llvm_id::bswap);
    case Intrinsic::same_bits:
      return ir_.CreateBitCast(x[0], ir_.stack_type(method.result_type));
    case Intrinsic::power:
      if (x[1] == llvm::ConstantFP::get(ir_.getDoubleTy(), 2)) return ir_.CreateFMul(x[0], x[0]);
      return call_libm(method.name, x);
    case Intrinsic::math_function:
      return call_libm(method.name, x);
    default:
      return nullptr;
  }
}

}  // namespace cojvm::jit
