// Calls on the CPU: what to inline, and how to call the rest.

#include "jit/cpu/method_translator.hpp"
#include "jit/cpu/safepoints.hpp"
#include "vm/interpreter/interpreter.hpp"
#include "vm/runtime/library.hpp"

namespace cojvm::jit {

using llvm::Value;
using vm::HandleIntrinsic;

namespace {

// Sizes are in bytes of bytecode.
constexpr std::size_t kTrivialSize = 12;
constexpr std::size_t kSmallSize = 35;
constexpr std::size_t kLoopOnlySize = 100;  ///< Such a loop may gain much from what its caller knows.
constexpr std::size_t kHotSize = 325;
constexpr std::size_t kCompiledSize = 700;  ///< A method that has its own code, with all that it inlined.
constexpr std::size_t kBudget = 2000;
constexpr std::size_t kForcedBudget = 8000;
constexpr unsigned kMaxDepth = 12;
constexpr unsigned kDepthBelowAdapter = 2;
constexpr unsigned kMaxForcedDepth = 48;
constexpr std::uint64_t kTripsOfLongLoop = 32;
constexpr double kWarmFrequency = 0.02;
constexpr double kHotFrequency = 0.3;

/// Whether a loop's first way out is passed by far more often than it is taken.
bool has_long_loop(const vm::Method& method, const ControlFlow& flow) {
  return std::ranges::any_of(flow.loops(), [&](const LoopRange& loop) {
    for (std::uint32_t bci = loop.header; bci < loop.end; bci = flow.at(bci).next()) {
      const vm::Instruction& branch = flow.at(bci);
      if (!vm::is_conditional_branch(branch.op) || loop.contains(branch.index)) continue;
      const auto [left, stayed] = vm::branch_profile(method, branch);
      return left != 0 && stayed >= kTripsOfLongLoop * left;
    }
    return false;
  });
}

}  // namespace

vm::Class* MethodTranslator::profiled_class(ClassId id) {
  vm::Class* klass = id != vm::TypeProfile::kManyClasses ? vm::class_table[raw(id)].load() : nullptr;
  if (klass != nullptr) code_.build_in(*klass);
  return klass;
}

void MethodTranslator::choose(Value* condition, llvm::function_ref<void()> usual, llvm::function_ref<void()> rare) {
  if (const auto* known = llvm::dyn_cast<llvm::ConstantInt>(condition)) return known->isOne() ? usual() : rare();
  const std::vector<Operand> popped = path_.popped;
  const double frequency = path_.frequency;
  llvm::BasicBlock* usual_block = ir_.new_block();
  llvm::BasicBlock* rare_block = ir_.new_block();
  ir_.CreateCondBr(condition, usual_block, rare_block, ir_.weights(20, 1));
  ir_.SetInsertPoint(usual_block);
  Arrivals results;
  aside(rare_block, [&] {
    rare();
    arrive(results);
  });
  usual();
  arrive(results);
  merge(results);
  path_.popped = popped;
  path_.frequency = frequency;
}

void MethodTranslator::call_virtual(vm::Method& resolved, Arguments& arguments) {
  // Behind a method handle, the instruction's profile is not about this receiver.
  const vm::Op op = top_->instruction().op;
  const bool is_profiled = op == vm::Op::invokevirtual || op == vm::Op::invokeinterface;
  const vm::TypeProfile seen = is_profiled ? vm::type_profile(top_->method, top_->instruction()) : vm::TypeProfile{};
  llvm::SmallVector<vm::Class*, 2> classes;
  for (const ClassId id : {seen.first, seen.second}) {
    vm::Class* klass = profiled_class(id);
    if (klass != nullptr && vm::find_selected_method(*klass, resolved) != nullptr) classes.push_back(klass);
  }
  if (classes.empty()) return call_any_class(resolved, arguments, nullptr);
  if (seen.second == vm::TypeProfile::kManyClasses) {
    return call_any_class(resolved, arguments, vm::find_selected_method(*classes[0], resolved));
  }
  call_by_class(resolved, arguments, classes, [&] {
    if (may_assume(ExitReason::unexpected_class)) return cold_exit(ExitReason::unexpected_class);
    call_any_class(resolved, arguments, nullptr);
  });
}

/// Many classes often share one method, so the guard for inlining `likely` tests the method and not the class.
void MethodTranslator::call_any_class(vm::Method& resolved, Arguments& arguments, vm::Method* likely) {
  Value* selected = ir_.call_named(kSelectMethod, ir_.getPtrTy(), {class_id_of(arguments[0]), ir_.address(&resolved)},
                                   llvm::MemoryEffects::none());
  const auto call_selected_entry = [&] {
    assume(ir_.CreateIsNotNull(selected), ExitReason::error);
    call_entry(selected, resolved, arguments);
  };
  if (likely == nullptr || likely->code == nullptr || likely->code->bytecode.size() > kSmallSize ||
      !should_inline(*likely)) {
    return call_selected_entry();
  }
  choose(ir_.CreateICmpEQ(selected, ir_.address(likely)), [&] { call_exact(*likely, arguments); }, call_selected_entry);
}

void MethodTranslator::call_method(vm::Method& method, Arguments& arguments) {
  code_.build_in(*method.owner);
  if (method.handle_intrinsic != HandleIntrinsic::none && call_through_handle(method, arguments)) return;
  if (call_intrinsic(method, arguments)) return;
  if (!should_inline(method)) return call_entry(ir_.address(&method), method, arguments);
  code_.methods.insert(&method);
  code_.translated_bytes += method.code->bytecode.size();
  inline_call(method, arguments, compiles_handlers(method));
}

bool MethodTranslator::call_through_handle(vm::Method& primitive, Arguments& arguments) {
  const HandleIntrinsic kind = primitive.handle_intrinsic;
  if (kind == HandleIntrinsic::link_to_native) return false;
  if (kind == HandleIntrinsic::invoke_basic) {
    vm::Object* handle = Emitter::constant_at(arguments.front().value);
    if (handle != nullptr) call_exact(vm::the_vm.library->method_handle_target(handle), arguments);
    return handle != nullptr;
  }
  vm::Object* member = Emitter::constant_at(arguments.back().value);
  if (member == nullptr) return false;
  vm::Method& target = vm::the_vm.library->member_name_target(member);
  arguments.pop_back();
  if (kind != HandleIntrinsic::link_to_static) check_not_null(arguments[0]);
  if (kind == HandleIntrinsic::link_to_static || kind == HandleIntrinsic::link_to_special || !target.is_overridable()) {
    call_exact(target, arguments);
  } else {
    call_selected(target, arguments);
  }
  return true;
}

bool MethodTranslator::should_inline(vm::Method& method) {
  if (method.code == nullptr || method.inlining == vm::Inlining::never) return false;
  const std::size_t size = method.code->bytecode.size();
  if (method.cells.load() == nullptr && size > kTrivialSize) return false;

  unsigned depth = 0;
  unsigned all_depth = 0;
  unsigned recursion = 0;
  bool is_in_adapter = false;
  for (const Activation* activation = top_; activation != nullptr; activation = activation->caller) {
    const bool is_forced = activation->method.inlining == vm::Inlining::always;
    is_in_adapter |= is_forced && depth <= kDepthBelowAdapter;
    depth += is_forced ? 0 : 1;
    recursion += &activation->method == &method ? 1 : 0;
    ++all_depth;
  }
  if (all_depth >= kMaxForcedDepth || code_.translated_bytes >= kForcedBudget) return false;
  if (method.inlining != vm::Inlining::always) {
    const auto* state = static_cast<const MethodState*>(method.compiler_state);
    const bool is_large = state != nullptr && state->translated_bytes > kCompiledSize;
    // The adapters around a handle's target have spent much of the budget, and leave next to no code.
    const std::size_t budget = is_in_adapter ? kForcedBudget : kBudget;
    const bool is_sparing = code_.translated_bytes >= budget || depth >= kMaxDepth;
    const std::size_t limit = is_sparing || is_large              ? kTrivialSize
                              : path_.frequency >= kHotFrequency  ? kHotSize
                              : path_.frequency >= kWarmFrequency ? kSmallSize
                                                                  : kTrivialSize;
    if (size > limit || recursion > 1) return false;
  }
  try {
    // Beside a long loop a call costs nothing, and in code of its own the loop has all the registers.
    const bool is_optional = method.inlining != vm::Inlining::always && size > kLoopOnlySize;
    if (is_optional && has_long_loop(method, flow_of(method))) return false;
    return flow_of(method).loops().empty() || vm::region_entries_of(method).empty();
  } catch (const Refusal&) {
    return false;
  }
}

Value* MethodTranslator::outgoing_slots(unsigned count) {
  llvm::ArrayType* type = llvm::ArrayType::get(ir_.getInt64Ty(), count);
  if (outgoing_ == nullptr) outgoing_ = ir_.new_variable(type);
  if (outgoing_->getAllocatedType()->getArrayNumElements() < count) outgoing_->setAllocatedType(type);
  return outgoing_;
}

void MethodTranslator::call_entry(Value* callee, const vm::Method& shape, const Arguments& arguments) {
  llvm::MDNode* tag = ir_.alias_tag("frame");
  makes_calls_ = true;
  note_talk();
  Value* slots = outgoing_slots(shape.argument_slots);
  unsigned slot = 0;
  for (const Operand& argument : arguments) {
    ir_.store(argument.value, ir_.at(slots, slot * sizeof(vm::Value)), tag);
    const llvm::Type* type = argument.value->getType();
    slot += type->isIntegerTy(64) || type->isDoubleTy() ? 2 : 1;
  }
  COJVM_CHECK(slot == shape.argument_slots, "{} is called with {} slots", shape.qualified_name(), slot);
  Value* entry = ir_.CreateLoad(ir_.getPtrTy(), ir_.at(callee, offsetof(vm::Method, entry)), /*isVolatile=*/true);
  // A reference is a pointer from the start, so that safepoints can tell it.
  const bool gives_reference = shape.result_type == vm::BasicType::reference;
  llvm::Type* result_type = gives_reference ? static_cast<llvm::Type*>(ir_.getPtrTy()) : ir_.getInt64Ty();
  auto* type = llvm::FunctionType::get(result_type, {ir_.getPtrTy(), ir_.getPtrTy(), ir_.getPtrTy()}, false);
  vm::CodeSite& place = *current_site(code_.sites);
  place.can_yield = may_yield();
  llvm::CallInst* result = make_safepoint(ir_.CreateCall(type, entry, {thread_, callee, slots}), ir_.address(&place));
  result->setDoesNotThrow();
  if (place.can_yield) {
    check_pending_or_yield();
  } else {
    check_pending();
  }
  if (shape.result_type == vm::BasicType::void_) return;
  if (!gives_reference) return push(ir_.from_bits(result, ir_.stack_type(shape.result_type)));
  push(of_declared_type(result, *shape.owner, vm::Signature(shape.descriptor).result));
}

}  // namespace cojvm::jit
