// Ways into and out of compiled code: entries, cold exits, exceptions, polls and @Parallel loops.

#include "jit/cpu/method_translator.hpp"

#include <llvm/Analysis/LoopInfo.h>
#include <llvm/IR/Dominators.h>
#include <llvm/Transforms/Utils/BasicBlockUtils.h>
#include <llvm/Transforms/Utils/Local.h>

#include "jit/cpu/runtime_calls.hpp"
#include "jit/passes/passes.hpp"
#include "vm/interpreter/interpreter.hpp"
#include "vm/runtime/library.hpp"
#include "vm/runtime/vm.hpp"

namespace cojvm::jit {

using llvm::Value;
using vm::BasicType;
using vm::JavaThread;

namespace {

/// A branch side that has not been taken is left out only after so many passes, and only in a unit's first versions.
constexpr std::uint32_t kPassesBeforePruning = 20;
constexpr unsigned kVersionsThatPrune = 6;
/// For a check that has failed before.
constexpr double kFailureFrequency = 0.05;

bool drops_operand(const ControlFlow& flow, std::uint32_t bci) {
  const vm::Instruction& first = flow.at(bci);
  return first.op == vm::Op::pop || (first.op == vm::Op::astore && !flow.live_at(first.next())[first.index]);
}

/// Of one pass through so much bytecode.
std::uint32_t heat_of(std::size_t bytes) {
  constexpr std::size_t kBytesOfUnit = 64;
  return 1 + bytes / kBytesOfUnit;
}

bool names_class(Failure failure) { return failure == Failure::class_cast || failure == Failure::array_store; }

}  // namespace

MethodTranslator::MethodTranslator(llvm::Module& module, Code& code, const FailedAssumptions& failed)
    : Translator(module), code_(code), failed_(failed), region_entries_(vm::region_entries_of(*code.unit.method)) {}

llvm::Function& MethodTranslator::build() {
  vm::Method& method = *code_.unit.method;
  const std::optional<std::uint32_t> header = code_.unit.loop_header;
  const std::vector<llvm::Type*> parameters(header ? 2 : 3, ir_.getPtrTy());
  function_ = llvm::Function::Create(llvm::FunctionType::get(ir_.getInt64Ty(), parameters, false),
                                     llvm::Function::ExternalLinkage, method.qualified_name(), ir_.module());
  function_->setDoesNotThrow();
  thread_ = function_->getArg(0);

  ir_.SetInsertPoint(llvm::BasicBlock::Create(ir_.getContext(), "entry", function_));
  load_parameters(function_->getArg(parameters.size() - 1));
  llvm::BasicBlock* body = ir_.new_block("body");
  llvm::BranchInst* before_body = ir_.CreateBr(body);
  ir_.SetInsertPoint(body);
  llvm::Instruction* count_of_entry = count_heat(0, false);
  code_.methods.insert(&method);
  code_.translated_bytes = method.code->bytecode.size();
  translate(method,
            {.entry = header.value_or(0), .is_whole_call = !header, .with_handlers = compiles_handlers(method)});
  if (count_of_entry != nullptr) count_of_entry->setOperand(1, ir_.getInt32(heat_of(code_.translated_bytes / 2)));
  if (makes_calls_) check_stack(before_body);
  drop_needless_ways_to_move();
  return *function_;
}

llvm::Instruction* MethodTranslator::count_heat(std::size_t bytes, bool is_in_loop) {
  if (!code_.counts_heat) return nullptr;
  Value* code = ir_.address({Link::Kind::code, &code_});
  Value* counter = ir_.at(code, offsetof(Code, until_hot));
  llvm::MDNode* tag = ir_.alias_tag("heat");
  Value* left = ir_.CreateSub(ir_.load(ir_.getInt32Ty(), counter, tag), ir_.getInt32(heat_of(bytes)));
  ir_.store(left, counter, tag);
  unless(ir_.CreateIsNotNeg(left), [&] {
    llvm::CallInst* is_superseded = ir_.call_native(runtime::report_heat, {thread_, code});
    is_superseded->setOnlyAccessesInaccessibleMemory();
    if (is_in_loop) assume(ir_.CreateIsNull(is_superseded), ExitReason::superseded);
  });
  return llvm::cast<llvm::Instruction>(left);
}

void MethodTranslator::load_parameters(Value* values) {
  const vm::Method& method = *code_.unit.method;
  std::vector<BasicType> types;
  if (code_.unit.loop_header) {
    types = flow_of(method).local_types_at(*code_.unit.loop_header);
  } else {
    for (const BasicType type : argument_types(method)) {
      types.push_back(type);
      if (vm::slots_of(type) == 2) types.push_back(BasicType::void_);
    }
  }
  path_.slots.resize(1 + method.code->max_locals);
  for (std::size_t index = 0; index < types.size(); ++index) {
    if (types[index] == BasicType::void_) continue;
    // The caller's copy of a reference is no root, so it must be read before any safepoint.
    const bool is_volatile = types[index] == BasicType::reference;
    Value* place = ir_.at(values, index * sizeof(vm::Value));
    path_.slots[1 + index] = {ir_.CreateLoad(ir_.stack_type(types[index]), place, is_volatile)};
  }
  if (code_.unit.loop_header) return;

  Operand* slot = &path_.slots[1];
  if (!method.is_static()) {
    *slot = of_type(slot->value, method.owner);
    learn_not_null(*slot++);
  }
  const vm::Signature signature(method.descriptor);
  for (const std::string_view parameter : signature.parameters) {
    *slot = of_declared_type(slot->value, *method.owner, parameter);
    slot += vm::slots_of(vm::basic_type_of(parameter));
  }
}

/// Only code that calls can recurse, and so overflow the stack or run long without a loop.
void MethodTranslator::check_stack(llvm::BranchInst* before_body) {
  llvm::BasicBlock* entry = before_body->getParent();
  llvm::BasicBlock* body = before_body->getSuccessor(0);
  before_body->eraseFromParent();
  ir_.SetInsertPoint(entry);
  Value* start = ir_.address(&code_.sites.emplace_back(code_.unit.method, code_.unit.loop_header.value_or(0), nullptr));
  if (!code_.unit.loop_header) {
    Value* limit = load_thread_field(offsetof(JavaThread, stack_limit), ir_.getPtrTy());
    aside(ir_.expect(ir_.CreateICmpUGE(outgoing_, limit)), [&] {
      ir_.call_native(runtime::overflow_stack, {thread_, start});
      finish(nullptr);
    });
    ir_.call_named(kPoll, ir_.getVoidTy(), {thread_, start}, llvm::MemoryEffects::inaccessibleMemOnly());
  }
  ir_.CreateBr(body);
}

// These are volatile because calls that are declared to leave the heap alone still use them.
Value* MethodTranslator::load_thread_field(std::size_t offset, llvm::Type* type) {
  llvm::LoadInst* load = ir_.load(type, ir_.at(thread_, offset), ir_.alias_tag("thread"));
  load->setVolatile(true);
  return load;
}

void MethodTranslator::store_thread_field(std::size_t offset, Value* value) {
  ir_.store(value, ir_.at(thread_, offset), ir_.alias_tag("thread"))->setVolatile(true);
}

template <typename Linked>
Linked MethodTranslator::or_exit(Linked linked) {
  if (!linked) cold_exit(ExitReason::unlinked);
  return linked;
}

vm::Class* MethodTranslator::linked_class(std::uint16_t index) {
  return or_exit(vm::peek_class(*top_->method.owner, index));
}

vm::Class* MethodTranslator::linked_array_class(vm::Class& component) { return or_exit(component.array_class.load()); }

vm::Field* MethodTranslator::linked_field() { return or_exit(vm::peek_field(top_->method, top_->instruction())); }

std::optional<vm::CallSite> MethodTranslator::linked_call() {
  return or_exit(vm::peek_call(top_->method, top_->instruction()));
}

std::optional<vm::Value> MethodTranslator::linked_constant() {
  return or_exit(vm::peek_constant(*top_->method.owner, top_->instruction().index));
}

void MethodTranslator::require_initialized(vm::Class& klass) {
  if (klass.initialized.load(std::memory_order_acquire)) return;
  llvm::LoadInst* flag = ir_.CreateLoad(ir_.getInt8Ty(), ir_.at(ir_.address(&klass), offsetof(vm::Class, initialized)));
  flag->setAtomic(llvm::AtomicOrdering::Acquire);
  choose(
      ir_.CreateIsNotNull(flag), [] {},
      [&] {
        ir_.call_native(runtime::initialize, {thread_, site(), ir_.address(&klass)});
        check_pending();
      });
}

Operand MethodTranslator::object_constant(vm::Object* object) {
  if (object == nullptr) return {ir_.null()};
  code_.build_in(object);
  return known_object(ir_.address(object), vm::class_of(object));
}

void MethodTranslator::cold_exit(ExitReason reason) {
  ExitPoint& exit = code_.exits.emplace_back(&code_, reason);
  std::vector<Operand> slots = path_.slots;
  slots.insert(slots.end(), path_.popped.rbegin(), path_.popped.rend());

  std::size_t end = slots.size();
  for (const Activation* activation = top_; activation != nullptr; activation = activation->caller) {
    const auto stack_depth = static_cast<std::uint32_t>(end - activation->stack_base());
    exit.frames.insert(exit.frames.begin(), {&activation->method, activation->bci, stack_depth});
    const LocalSet& live = activation->flow.live_at(activation->bci);
    for (unsigned index = 0; index < live.size(); ++index) {
      if (!live[index] && reason != ExitReason::region_failed) slots[activation->local(index)] = {};
    }
    end = activation->base;
  }

  std::vector<Value*> arguments{thread_, ir_.address({Link::Kind::exit, &exit})};
  for (const Operand& slot : slots) {
    Value* value = slot.value;
    if (value == nullptr) {
      exit.slots.emplace_back(ExitPoint::Source::constant);
      continue;
    }
    const auto* bits =
        llvm::isa<llvm::Constant>(value) ? llvm::dyn_cast<llvm::ConstantInt>(ir_.to_bits(value)) : nullptr;
    if (bits != nullptr) {
      exit.slots.emplace_back(ExitPoint::Source::constant, bits->getZExtValue());
      continue;
    }
    arguments.push_back(value->getType()->isFloatTy() ? ir_.CreateBitCast(value, ir_.getInt32Ty()) : value);
    const llvm::Type* type = arguments.back()->getType();
    exit.slots.emplace_back(type->isIntegerTy(32) ? ExitPoint::Source::word
                            : type->isDoubleTy()  ? ExitPoint::Source::real
                                                  : ExitPoint::Source::long_word);
  }
  auto* type = llvm::FunctionType::get(ir_.getInt64Ty(), {ir_.getPtrTy(), ir_.getPtrTy()}, /*isVarArg=*/true);
  llvm::CallInst* call = ir_.CreateCall(ir_.module().getOrInsertFunction(kColdExit, type), arguments);
  call->addFnAttr(llvm::Attribute::Cold);
  call->setDoesNotThrow();
  ir_.CreateRet(call);
  end_path();
}

void MethodTranslator::assume(Value* condition, ExitReason reason) {
  guard(condition, [&] { cold_exit(reason); });
}

void MethodTranslator::fail(Failure failure, Value* first, Value* second) {
  if (may_assume(ExitReason::failed_check)) return cold_exit(ExitReason::failed_check);
  if (skip_exception(failure)) return;
  // A class id that was loaded earlier would not keep its class from being unloaded meanwhile.
  if (auto* id = llvm::dyn_cast<llvm::LoadInst>(first); id != nullptr && names_class(failure)) {
    first = ir_.CreateLoad(id->getType(), id->getPointerOperand(), /*isVolatile=*/true);
  }
  ir_.call_native(raise_failure, {thread_, site(), ir_.getInt32(raw(failure)), first, second});
  unwind();
}

/// Goes straight to the handler, if that is in this code and never looks at the exception.
bool MethodTranslator::skip_exception(Failure failure) {
  const vm::Class* thrown = vm::the_vm.library->peek_exception_class(exception_of(failure));
  if (thrown == nullptr) return false;
  for (Activation* catcher = top_; catcher != nullptr; catcher = catcher->caller) {
    for (const vm::ExceptionHandler& handler : catcher->flow.handlers_at(catcher->bci)) {
      const vm::Class* caught =
          handler.catch_type != 0 ? vm::peek_class(*catcher->method.owner, handler.catch_type) : thrown;
      if (!catcher->scope.with_handlers || caught == nullptr) return false;
      if (!thrown->is_subtype_of(*caught)) continue;
      if (!drops_operand(catcher->flow, handler.handler)) return false;
      Activation* const thrower = std::exchange(top_, catcher);
      path_.slots.resize(catcher->stack_base());
      path_.frequency *= kFailureFrequency;
      push(ir_.null());
      jump(handler.handler);
      top_ = thrower;
      return true;
    }
    if (path_.slots[catcher->base].value != nullptr) return false;
  }
  return false;
}

void MethodTranslator::throw_exception(const Operand& exception) {
  store_thread_field(offsetof(JavaThread, pending_exception), exception.value);
  unwind();
}

void MethodTranslator::check_pending() {
  Value* pending = load_thread_field(offsetof(JavaThread, pending_exception), ir_.getPtrTy());
  guard(ir_.CreateIsNull(pending), [&] { unwind(); });
}

bool MethodTranslator::may_yield() const {
  return vm::has_continuations() && failed_.contains(top_->method, 0, ExitReason::yielding);
}

void MethodTranslator::check_pending_or_yield() {
  function_->addFnAttr(kMayYield);
  Value* pending = load_thread_field(offsetof(JavaThread, pending_exception), ir_.getInt64Ty());
  guard(ir_.CreateIsNull(pending), [&] {
    path_.popped.clear();
    assume(ir_.CreateICmpNE(pending, ir_.getInt64(vm::kYielding)), ExitReason::yielding);
    unwind();
  });
}

/// Ends a path on which an exception is pending.
void MethodTranslator::unwind() {
  Activation* const thrower = top_;
  path_.popped.clear();
  path_.frequency = 0;
  for (; is_reachable(); top_ = top_->caller) {
    if (top_ == nullptr) {
      finish(nullptr);
      break;
    }
    path_.slots.resize(top_->stack_base());
    for (const vm::ExceptionHandler& handler : top_->flow.handlers_at(top_->bci)) {
      vm::Class* caught = handler.catch_type != 0 ? vm::peek_class(*top_->method.owner, handler.catch_type) : nullptr;
      if (!top_->scope.with_handlers || (handler.catch_type != 0 && caught == nullptr)) {
        cold_exit(ExitReason::exception);
        break;
      }
      Operand exception{load_thread_field(offsetof(JavaThread, pending_exception), ir_.getPtrTy())};
      learn_not_null(exception);
      if (caught == nullptr) {
        enter_handler(handler, exception);
        break;
      }
      guard(ir_.CreateNot(is_instance(exception, *caught, false)), [&] { enter_handler(handler, exception); });
    }
    Value* monitor = is_reachable() ? path_.slots[top_->base].value : nullptr;
    if (monitor != nullptr) emit_unlock(monitor)->addFnAttr(llvm::Attribute::Cold);
  }
  top_ = thrower;
}

void MethodTranslator::enter_handler(const vm::ExceptionHandler& handler, const Operand& exception) {
  store_thread_field(offsetof(JavaThread, pending_exception), ir_.null());
  push(exception);
  jump(handler.handler);
}

void MethodTranslator::finish(Value* result) {
  ir_.CreateRet(result != nullptr ? ir_.to_bits(result) : ir_.getInt64(0));
  end_path();
}

vm::BranchProfile MethodTranslator::branch_counts() { return vm::branch_profile(top_->method, top_->instruction()); }

bool MethodTranslator::prune_branch(std::uint32_t target) {
  const auto [taken, not_taken] = branch_counts();
  const bool prunes = std::max(taken, not_taken) >= kPassesBeforePruning && code_.unit.versions <= kVersionsThatPrune &&
                      may_assume(ExitReason::untaken_branch);
  if (!prunes) return false;
  if (top_->flow.leads_to_throw(target)) {
    llvm::Instruction* branch = ir_.GetInsertBlock()->getSinglePredecessor()->getTerminator();
    branch->setMetadata(kThrowingTest, llvm::MDNode::get(ir_.getContext(), {}));
  }
  cold_exit(ExitReason::untaken_branch);
  return true;
}

void MethodTranslator::before_loop() {
  if (code_.effort == Effort::quick || !may_assume(ExitReason::hoisted_check)) return;
  llvm::BasicBlock* before = ir_.GetInsertBlock();
  aside(ir_.expect(ir_.getTrue()), [&] { cold_exit(ExitReason::hoisted_check); });
  before->getTerminator()->setMetadata(kLoopEntry, llvm::MDNode::get(ir_.getContext(), {}));
}

void MethodTranslator::at_loop_header() {
  const auto loop = std::ranges::find(top_->flow.loops(), top_->bci, &LoopRange::header);
  count_heat(loop != top_->flow.loops().end() ? loop->end - loop->header : 0, true);
  ir_.call_named(kPoll, ir_.getVoidTy(), {thread_, site()}, llvm::MemoryEffects::inaccessibleMemOnly());
  if (vm::moves_threads()) offer_way_to_move();
}

void MethodTranslator::offer_way_to_move() {
  auto* const wish =
      llvm::cast<llvm::Instruction>(load_thread_field(offsetof(JavaThread, itinerary.wants_to_move), ir_.getInt32Ty()));
  wishes_to_move_.push_back(wish);
  unless(ir_.CreateIsNull(wish), [&] {
    llvm::CallInst* leaves = ir_.call_native(runtime::leaves_to_move, {thread_});
    leaves->setOnlyAccessesInaccessibleMemory();
    assume(ir_.CreateIsNull(leaves), ExitReason::moving);
  });
}

/// One more exit would cost a loop that only computes most of its optimisations. One that calls or synchronizes has
/// little to lose.
void MethodTranslator::drop_needless_ways_to_move() {
  if (wishes_to_move_.empty()) return;
  const llvm::DominatorTree dominators(*function_);
  const llvm::LoopInfo loops(dominators);
  std::vector<llvm::BasicBlock*> dropped;
  for (llvm::Instruction* wish : wishes_to_move_) {
    const llvm::Loop* loop = loops.getLoopFor(wish->getParent());
    const auto is_inside = [&](const llvm::BasicBlock* block) { return loop->contains(block); };
    if (loop != nullptr && std::ranges::any_of(blocks_that_may_talk_, is_inside)) continue;
    dropped.push_back(wish->getParent());
    auto* const test = llvm::cast<llvm::Instruction>(wish->user_back());
    test->replaceAllUsesWith(ir_.getTrue());
    test->eraseFromParent();
    wish->eraseFromParent();
  }
  for (llvm::BasicBlock* block : dropped) llvm::ConstantFoldTerminator(block);
  // Not removeUnreachableBlocks, which would also fold the constant branches that mark the loops' entries.
  llvm::EliminateUnreachableBlocks(*function_);
  for (llvm::BasicBlock* block : dropped) llvm::MergeBlockIntoPredecessor(block->getSingleSuccessor());
}

/// The runner always comes back to the loop's header, with the index past whatever it has run.
void MethodTranslator::after_local_store() {
  if (top_->caller != nullptr || !llvm::is_contained(region_entries_, top_->bci)) return;
  const unsigned count = top_->method.code->max_locals;
  Value* locals = outgoing_slots(count);
  const auto place = [&](unsigned index) { return ir_.at(locals, index * sizeof(vm::Value)); };
  for (unsigned index = 0; index < count; ++index) {
    if (local(index).value != nullptr) ir_.CreateStore(local(index).value, place(index));
  }
  ir_.call_native(runtime::run_region, {thread_, site(), locals});
  for (unsigned index = 0; index < count; ++index) {
    const Value* before = local(index).value;
    if (before == nullptr || before->getType()->isPointerTy()) continue;
    local(index) = {ir_.CreateLoad(before->getType(), place(index))};
  }
  path_.popped.clear();
  Value* pending = load_thread_field(offsetof(JavaThread, pending_exception), ir_.getPtrTy());
  assume(ir_.CreateIsNull(pending), ExitReason::region_failed);
}

}  // namespace cojvm::jit
