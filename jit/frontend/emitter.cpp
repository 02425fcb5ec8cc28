#include "jit/frontend/emitter.hpp"

#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/MDBuilder.h>

namespace cojvm::jit {

using llvm::Type;
using llvm::Value;
using vm::BasicType;

Emitter::Emitter(llvm::Module& module)
    : IRBuilder(module.getContext(), llvm::TargetFolder(module.getDataLayout())), module_(module) {}

Emitter::Emitter(llvm::Instruction* before) : Emitter(*before->getModule()) { SetInsertPoint(before); }

llvm::BasicBlock* Emitter::new_block(const char* name) {
  return llvm::BasicBlock::Create(getContext(), name, &function());
}

llvm::AllocaInst* Emitter::new_variable(Type* type) {
  const InsertPointGuard restore(*this);
  llvm::BasicBlock& entry = function().getEntryBlock();
  SetInsertPoint(&entry, entry.begin());
  llvm::AllocaInst* variable = CreateAlloca(type);
  variable->setAlignment(llvm::Align(heap::kSlotBytes));
  return variable;
}

Type* Emitter::stack_type(BasicType type) { return vm::bytes_of(type) < 4 ? getInt32Ty() : memory_type(type); }

Type* Emitter::memory_type(BasicType type) {
  if (type == BasicType::reference) return getPtrTy();
  if (type == BasicType::float_) return getFloatTy();
  if (type == BasicType::double_) return getDoubleTy();
  return getIntNTy(vm::bytes_of(type) * 8);
}

Value* Emitter::to_stack(Value* stored, BasicType type) {
  if (vm::bytes_of(type) >= 4) return stored;
  return CreateIntCast(stored, getInt32Ty(), type == BasicType::byte || type == BasicType::short_);
}

Value* Emitter::to_memory(Value* value, BasicType type) {
  if (type == BasicType::boolean) value = CreateAnd(value, 1);
  return vm::bytes_of(type) >= 4 ? value : CreateTrunc(value, memory_type(type));
}

Value* Emitter::to_bits(Value* value) {
  if (value->getType()->isPointerTy()) return CreatePtrToInt(value, getInt64Ty());
  return CreateZExt(CreateBitCast(value, getIntNTy(value->getType()->getScalarSizeInBits())), getInt64Ty());
}

Value* Emitter::from_bits(Value* bits, Type* type) {
  if (type->isPointerTy()) return CreateIntToPtr(bits, type);
  return CreateBitCast(CreateTrunc(bits, getIntNTy(type->getScalarSizeInBits())), type);
}

llvm::Constant* Emitter::fixed_address(const void* pointer) {
  return llvm::ConstantExpr::getIntToPtr(getInt64(reinterpret_cast<std::uint64_t>(pointer)), getPtrTy());
}

llvm::Constant* Emitter::address(Link link) {
  return module_.getOrInsertGlobal(link.name(), llvm::ArrayType::get(getInt8Ty(), 0));
}

Value* Emitter::constant(vm::Value value, BasicType type) { return from_bits(getInt64(value.bits), stack_type(type)); }

void* Emitter::constant_address(const Value* value) {
  if (llvm::isa<llvm::GlobalVariable>(value)) {
    const std::optional<Link> link = Link::named(value->getName());
    return link ? const_cast<void*>(link->subject) : nullptr;
  }
  const auto* cast = llvm::dyn_cast<llvm::ConstantExpr>(value);
  if (cast == nullptr || cast->getOpcode() != llvm::Instruction::IntToPtr) return nullptr;
  const auto* bits = llvm::dyn_cast<llvm::ConstantInt>(cast->getOperand(0));
  return bits != nullptr ? reinterpret_cast<void*>(bits->getZExtValue()) : nullptr;
}

Value* Emitter::at(Value* base, std::uint64_t offset) {
  return offset == 0 ? base : CreateConstInBoundsGEP1_64(getInt8Ty(), base, offset);
}

Value* Emitter::element(Value* array, Value* index, BasicType type) {
  // The index has passed its range check.
  Value* wide_index = CreateZExt(index, getInt64Ty(), "", /*IsNonNeg=*/true);
  return CreateInBoundsGEP(memory_type(type), at(array, heap::kHeaderBytes), wide_index);
}

llvm::LoadInst* Emitter::load_header(Value* object, std::size_t offset) {
  llvm::LoadInst* word = load(getInt32Ty(), at(object, offset), alias_tag("header"));
  word->setMetadata(llvm::LLVMContext::MD_invariant_load, llvm::MDNode::get(getContext(), {}));
  word->setMetadata(llvm::LLVMContext::MD_range,
                    llvm::MDBuilder(getContext()).createRange(llvm::APInt(32, 0), llvm::APInt::getSignMask(32)));
  return word;
}

Value* Emitter::load_class_id(Value* object) { return load_header(object, offsetof(vm::Object, class_id)); }

Value* Emitter::load_length(Value* array) { return load_header(array, offsetof(vm::Object, length)); }

std::optional<Emitter::Element> Emitter::element_read_by(llvm::Instruction& instruction) {
  auto* load = llvm::dyn_cast<llvm::LoadInst>(&instruction);
  const llvm::MDNode* tag = instruction.getMetadata(llvm::LLVMContext::MD_tbaa);
  if (load == nullptr || tag == nullptr || llvm::isa<llvm::Constant>(load->getPointerOperand())) return std::nullopt;
  const auto* name = llvm::cast<llvm::MDString>(llvm::cast<llvm::MDNode>(tag->getOperand(0))->getOperand(0));
  auto* step = llvm::dyn_cast<llvm::GetElementPtrInst>(load->getPointerOperand());
  if (!name->getString().starts_with("[") || step == nullptr) return std::nullopt;

  Emitter ir(step);
  Value* array = llvm::getUnderlyingObject(step);
  if (llvm::isa<llvm::Constant>(array))
    array = ir.CreatePtrAdd(step->getPointerOperand(), ir.getInt64(-heap::kHeaderBytes));
  // LLVM drops the step from element zero to element zero.
  const bool is_first = step->getPointerOperand() == array;
  return Element{array, is_first ? ir.getInt32(0) : ir.CreateTrunc(step->getOperand(1), ir.getInt32Ty())};
}

const Value* Emitter::class_id_read_by(const llvm::LoadInst& load) {
  const bool is_header = load.hasMetadata(llvm::LLVMContext::MD_invariant_load);
  return is_header && !llvm::isa<llvm::GetElementPtrInst>(load.getPointerOperand()) ? load.getPointerOperand()
                                                                                    : nullptr;
}

llvm::MDNode* Emitter::alias_tag(const std::string& name) {
  llvm::MDBuilder metadata(getContext());
  llvm::MDNode* type = metadata.createTBAAScalarTypeNode(name, metadata.createTBAARoot("java"));
  return metadata.createTBAAStructTagNode(type, type, 0);
}

llvm::MDNode* Emitter::alias_tag(const vm::Field& field) {
  return alias_tag(fmt::format("{}.{}", raw(field.owner->id), field.name));
}

llvm::MDNode* Emitter::alias_tag(BasicType element_type) { return alias_tag(std::string{'[', raw(element_type)}); }

llvm::LoadInst* Emitter::load(Type* type, Value* place, llvm::MDNode* tag) {
  llvm::LoadInst* access = CreateLoad(type, place);
  access->setMetadata(llvm::LLVMContext::MD_tbaa, tag);
  return access;
}

llvm::StoreInst* Emitter::store(Value* value, Value* place, llvm::MDNode* tag) {
  llvm::StoreInst* access = CreateStore(value, place);
  access->setMetadata(llvm::LLVMContext::MD_tbaa, tag);
  return access;
}

llvm::MDNode* Emitter::weights(std::uint32_t first, std::uint32_t second) {
  return llvm::MDBuilder(getContext()).createBranchWeights(first, second);
}

llvm::BasicBlock* Emitter::expect(Value* condition) {
  llvm::BasicBlock* usual = new_block();
  llvm::BasicBlock* rare = new_block("rare");
  CreateCondBr(condition, usual, rare, weights(1 << 20, 1));
  SetInsertPoint(usual);
  return rare;
}

llvm::CallInst* Emitter::call_named(llvm::StringRef name, Type* result, llvm::ArrayRef<Value*> arguments,
                                    llvm::MemoryEffects effects) {
  llvm::Function* callee = module_.getFunction(name);
  if (callee == nullptr) {
    llvm::SmallVector<Type*> parameters;
    for (const Value* argument : arguments) parameters.push_back(argument->getType());
    callee = llvm::Function::Create(llvm::FunctionType::get(result, parameters, false), llvm::Function::ExternalLinkage,
                                    name, module_);
    callee->setMemoryEffects(effects);
    callee->setDoesNotThrow();
    callee->setWillReturn();
  }
  return CreateCall(callee, arguments);
}

llvm::CallInst* as_call_of(Value* value, llvm::StringRef name) {
  auto* call = llvm::dyn_cast<llvm::CallInst>(value);
  const llvm::Function* callee = call != nullptr ? call->getCalledFunction() : nullptr;
  return callee != nullptr && callee->getName() == name ? call : nullptr;
}

std::vector<llvm::CallInst*> calls_of(llvm::Function& caller, llvm::StringRef name) {
  std::vector<llvm::CallInst*> calls;
  const llvm::Function* callee = caller.getParent()->getFunction(name);
  for (llvm::Instruction& instruction : llvm::instructions(caller)) {
    auto* call = llvm::dyn_cast<llvm::CallInst>(&instruction);
    if (call != nullptr && call->getCalledOperand() == callee) calls.push_back(call);
  }
  return calls;
}

}  // namespace cojvm::jit
