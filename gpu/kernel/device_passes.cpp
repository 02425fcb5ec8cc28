#include "gpu/kernel/device_passes.hpp"

#include <llvm/Bitcode/BitcodeReader.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/Linker/Linker.h>
#include <llvm/Support/MemoryBufferRef.h>

#include "gpu/kernel/entry_points.hpp"
#include "gpu/kernel/outline.hpp"
#include "gpu/math/bitcode.hpp"
#include "jit/frontend/emitter.hpp"
#include "jit/frontend/placeholders.hpp"

namespace cojvm::gpu {
namespace {

using jit::Emitter;
using llvm::Value;
namespace intrinsic = llvm::Intrinsic;

std::vector<llvm::Instruction*> heap_accesses(llvm::Function& function) {
  std::vector<llvm::Instruction*> accesses;
  for (llvm::Instruction& instruction : llvm::instructions(function)) {
    const Value* place = llvm::getLoadStorePointerOperand(&instruction);
    if (place != nullptr && memory_of(place) == Memory::heap) accesses.push_back(&instruction);
  }
  return accesses;
}

std::vector<llvm::Function*> missing_functions(llvm::Module& module) {
  std::vector<llvm::Function*> missing;
  for (llvm::Function& function : module) {
    if (function.isDeclaration() && !function.isIntrinsic() && !function.use_empty()) missing.push_back(&function);
  }
  return missing;
}

std::unique_ptr<llvm::Module> open_library(std::string_view bitcode, const llvm::Module& user) {
  auto library = llvm::cantFail(llvm::getLazyBitcodeModule({bitcode, "library"}, user.getContext()));
  library->setTargetTriple(user.getTargetTriple());
  library->setDataLayout(user.getDataLayout());
  return library;
}

void link(llvm::Module& module, std::unique_ptr<llvm::Module> library) {
  const bool failed = llvm::Linker::linkModules(module, std::move(library), llvm::Linker::LinkOnlyNeeded);
  COJVM_CHECK(!failed, "cannot link a kernel's maths functions");
  for (llvm::Function& function : module) {
    if (!function.isDeclaration() && function.getName() != kEntryName)
      function.setLinkage(llvm::Function::InternalLinkage);
  }
}

llvm::StringRef name_in_c(const llvm::Function& function) {
  llvm::StringRef name = function.getName();
  name.consume_front(jit::kMathPrefix);
  return name;
}

}  // namespace

void convert_loaded_references(llvm::Function& iteration, unsigned argument_count, bool are_never_null) {
  for (llvm::Instruction* load : heap_accesses(iteration)) {
    if (!load->getType()->isPointerTy()) continue;
    const std::vector<llvm::User*> users(load->user_begin(), load->user_end());
    Emitter ir(load->getNextNode());
    Value* offset = ir.CreateLoad(ir.getInt64Ty(),
                                  ir.at(iteration.getArg(kArgumentsParameter), argument_count * sizeof(vm::Value)));
    Value* moved = ir.CreatePtrAdd(load, offset);
    Value* converted = are_never_null ? moved : ir.CreateSelect(ir.CreateIsNull(load), ir.null(), moved);
    if (are_never_null) {
      // From these two LLVM concludes the same of the result, and drops its checks.
      load->setMetadata(llvm::LLVMContext::MD_nonnull, llvm::MDNode::get(ir.getContext(), {}));
      llvm::cast<llvm::GetElementPtrInst>(moved)->setIsInBounds();
    }
    for (llvm::User* user : users) user->replaceUsesOfWith(load, converted);
  }
}

void use_global_memory(llvm::Function& iteration) {
  for (llvm::Instruction* access : heap_accesses(iteration)) {
    Emitter ir(access);
    llvm::Use& place = access->getOperandUse(llvm::isa<llvm::LoadInst>(access) ? 0 : 1);
    place = ir.CreateAddrSpaceCast(place, ir.getPtrTy(kGlobalSpace));
  }
}

void expand_real_extremes(llvm::Function& function) {
  for (llvm::Instruction& instruction : llvm::make_early_inc_range(llvm::instructions(function))) {
    auto* call = llvm::dyn_cast<llvm::IntrinsicInst>(&instruction);
    const bool is_least = call != nullptr && call->getIntrinsicID() == intrinsic::minimum;
    if (!is_least && (call == nullptr || call->getIntrinsicID() != intrinsic::maximum)) continue;
    Emitter ir(call);
    Value* a = call->getArgOperand(0);
    Value* b = call->getArgOperand(1);
    // Equal values differ at most in the sign of zero.
    Value* of_equals =
        is_least ? ir.CreateOr(ir.to_bits(a), ir.to_bits(b)) : ir.CreateAnd(ir.to_bits(a), ir.to_bits(b));
    Value* result = ir.CreateSelect(is_least ? ir.CreateFCmpOLT(a, b) : ir.CreateFCmpOGT(a, b), a, b);
    result = ir.CreateSelect(ir.CreateFCmpOEQ(a, b), ir.from_bits(of_equals, a->getType()), result);
    call->replaceAllUsesWith(ir.CreateSelect(ir.CreateFCmpUNO(a, a), a, result));
    call->eraseFromParent();
  }
}

void keep_tiny_terms(llvm::Function& function) {
  std::vector<llvm::AtomicRMWInst*> additions;
  for (llvm::Instruction& instruction : llvm::instructions(function)) {
    auto* update = llvm::dyn_cast<llvm::AtomicRMWInst>(&instruction);
    if (update != nullptr && update->getType()->isFloatTy()) additions.push_back(update);
  }
  for (llvm::AtomicRMWInst* addition : additions) {
    constexpr auto kRelaxed = llvm::AtomicOrdering::Monotonic;
    constexpr double kLeastSafeTerm = 0x1p-100;  // Beside it a subnormal number rounds away, and none can result.
    Emitter ir(addition);
    Value* term = addition->getValOperand();
    Value* is_safe = ir.CreateFCmpUGE(ir.CreateUnaryIntrinsic(intrinsic::fabs, term),
                                      llvm::ConstantFP::get(term->getType(), kLeastSafeTerm));
    llvm::BasicBlock* before = addition->getParent();
    llvm::BasicBlock* direct = before->splitBasicBlock(addition);
    llvm::BasicBlock* after = direct->splitBasicBlock(addition->getNextNode());
    before->getTerminator()->eraseFromParent();
    ir.SetInsertPoint(before);
    llvm::BasicBlock* exchange = ir.new_block();
    ir.CreateCondBr(is_safe, direct, exchange);

    ir.SetInsertPoint(exchange);
    llvm::PHINode* guess = ir.CreatePHI(ir.getInt32Ty(), 2);
    Value* old = ir.CreateBitCast(guess, term->getType());
    Value* tried =
        ir.CreateAtomicCmpXchg(addition->getPointerOperand(), guess,
                               ir.CreateBitCast(ir.CreateFAdd(old, term), ir.getInt32Ty()), {}, kRelaxed, kRelaxed);
    guess->addIncoming(ir.getInt32(0), before);
    guess->addIncoming(ir.CreateExtractValue(tried, 0), exchange);
    ir.CreateCondBr(ir.CreateExtractValue(tried, 1), after, exchange);

    ir.SetInsertPoint(&after->front());
    llvm::PHINode* result = ir.CreatePHI(term->getType(), 2);
    addition->replaceAllUsesWith(result);
    result->addIncoming(addition, direct);
    result->addIncoming(old, exchange);
  }
}

bool calls_inexact_math(const llvm::Module& module) {
  return llvm::any_of(module, [](const llvm::Function& function) {
    return function.getName().starts_with(jit::kMathPrefix) && !name_in_c(function).starts_with("fmod") &&
           !function.use_empty();
  });
}

void link_own_math(llvm::Module& module) {
  if (!calls_inexact_math(module)) return;
  std::unique_ptr<llvm::Module> library = open_library(math::bitcode(), module);
  for (llvm::Function* function : missing_functions(module)) {
    const std::string name = math::kPrefix + name_in_c(*function).str();
    if (library->getFunction(name) != nullptr) function->setName(name);
  }
  link(module, std::move(library));
  for (llvm::Function& function : module) {
    for (const char* of_the_cpu : {"target-cpu", "target-features", "tune-cpu"}) function.removeFnAttr(of_the_cpu);
  }
}

void link_libdevice(llvm::Module& module, std::string_view libdevice) {
  const std::vector<llvm::Function*> missing = missing_functions(module);
  for (llvm::Function* function : missing) function->setName("__nv_" + name_in_c(*function).str());
  if (!missing.empty() && !libdevice.empty()) link(module, open_library(libdevice, module));
}

}  // namespace cojvm::gpu
