// Methods of the class library that are pure functions of numbers, and that LLVM or libm know better than bytecode.

#include "jit/frontend/translator.hpp"

namespace cojvm::jit {

using llvm::Value;
namespace intrinsic = llvm::Intrinsic;

namespace {

Value* exact_math(Emitter& ir, std::string_view name, llvm::ArrayRef<Value*> x) {
  struct Operation {
    std::string_view name;
    intrinsic::ID on_integers;
    intrinsic::ID on_reals;
  };
  static constexpr std::array<Operation, 8> kOperations{{
      {"min", intrinsic::smin, intrinsic::minimum},
      {"max", intrinsic::smax, intrinsic::maximum},
      {"abs", intrinsic::abs, intrinsic::fabs},
      {"sqrt", intrinsic::not_intrinsic, intrinsic::sqrt},
      {"floor", intrinsic::not_intrinsic, intrinsic::floor},
      {"ceil", intrinsic::not_intrinsic, intrinsic::ceil},
      {"rint", intrinsic::not_intrinsic, intrinsic::rint},
      {"fma", intrinsic::not_intrinsic, intrinsic::fma},
  }};
  llvm::Type* type = x[0]->getType();
  if (name == "multiplyHigh") {
    Value* product = ir.CreateMul(ir.CreateSExt(x[0], ir.getInt128Ty()), ir.CreateSExt(x[1], ir.getInt128Ty()));
    return ir.CreateTrunc(ir.CreateLShr(product, 64), type);
  }
  const auto* operation = std::ranges::find(kOperations, name, &Operation::name);
  if (operation == kOperations.end()) return nullptr;
  const intrinsic::ID id = type->isIntegerTy() ? operation->on_integers : operation->on_reals;
  if (id == intrinsic::abs) return ir.CreateBinaryIntrinsic(id, x[0], /*the least value is poison:*/ ir.getFalse());
  return ir.CreateIntrinsic(id, {type}, x);
}

Value* bit_operation(Emitter& ir, std::string_view name, Value* x) {
  const auto count = [&](Value* bits) { return ir.CreateTrunc(bits, ir.getInt32Ty()); };
  if (name == "bitCount") return count(ir.CreateUnaryIntrinsic(intrinsic::ctpop, x));
  if (name == "numberOfLeadingZeros") return count(ir.CreateBinaryIntrinsic(intrinsic::ctlz, x, ir.getFalse()));
  if (name == "numberOfTrailingZeros") return count(ir.CreateBinaryIntrinsic(intrinsic::cttz, x, ir.getFalse()));
  if (name == "reverseBytes") return ir.CreateUnaryIntrinsic(intrinsic::bswap, x);
  return nullptr;
}

bool is_backed_by_libm(std::string_view name) {
  static constexpr std::array<std::string_view, 7> kNames{"sin", "cos", "tan", "log", "log10", "exp", "pow"};
  return std::ranges::find(kNames, name) != kNames.end();
}

}  // namespace

Value* Translator::call_libm(std::string_view name, llvm::ArrayRef<Value*> arguments) {
  llvm::CallInst* call = ir_.call_named(fmt::format("{}{}", kMathPrefix, name), arguments[0]->getType(), arguments,
                                        llvm::MemoryEffects::none());
  call->getCalledFunction()->addFnAttr(llvm::Attribute::Speculatable);
  return call;
}

Value* Translator::math_intrinsic(const vm::Method& method, const Arguments& arguments) {
  if (!method.is_static() || arguments.empty() || method.owner->loader != nullptr) return nullptr;
  const std::string_view owner = method.owner->name;
  const std::string_view name = method.name;
  llvm::SmallVector<Value*> x;
  for (const Operand& argument : arguments) x.push_back(argument.value);

  if (owner == "java/lang/Integer" || owner == "java/lang/Long") return bit_operation(ir_, name, x[0]);
  if (owner == "java/lang/Float" || owner == "java/lang/Double") {
    const bool is_cast = name.ends_with("RawIntBits") || name.ends_with("RawLongBits") || name == "intBitsToFloat" ||
                         name == "longBitsToDouble";
    return is_cast ? ir_.CreateBitCast(x[0], ir_.stack_type(method.result_type)) : nullptr;
  }
  if (owner == "java/lang/StrictMath") return exact_math(ir_, name, x);
  if (owner != "java/lang/Math") return nullptr;
  if (!is_backed_by_libm(name)) return exact_math(ir_, name, x);
  const bool is_square = name == "pow" && x[1] == llvm::ConstantFP::get(ir_.getDoubleTy(), 2);
  return is_square ? ir_.CreateFMul(x[0], x[0]) : call_libm(name, x);
}

}  // namespace cojvm::jit
