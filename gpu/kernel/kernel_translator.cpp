// The iteration's frame, linking, failures and calls.

#include "gpu/kernel/kernel_translator.hpp"

#include "gpu/kernel/initializers.hpp"
#include "gpu/kernel/shared_stores.hpp"
#include "vm/runtime/classes/early_initialization.hpp"
#include "vm/runtime/classes/linker.hpp"
#include "vm/runtime/exceptions.hpp"
#include "vm/runtime/invoke.hpp"
#include "vm/runtime/objects.hpp"
#include "vm/runtime/verifier/verifier.hpp"

namespace cojvm::gpu {

using llvm::Value;
using vm::BasicType;

namespace {

constexpr std::size_t kMaxInlinedBytes = 60'000;

}  // namespace

Outline KernelTranslator::build() {
  begin_function();
  enter_locals();
  if (nest_.iterator) enter_iterator();
  if (nest_.kind == Nest::Kind::blocks) enter_block_kernel();
  translate(
      *nest_.method,
      {.entry = nest_.loop.header, .is_whole_call = false, .with_handlers = is_survey(), .one_iteration = nest_.loop});
  end_function();
  settle_old_values();
  return std::move(outline_);
}

void KernelTranslator::begin_function() {
  llvm::Type* word = ir_.getInt32Ty();
  llvm::Type* index = ir_.getInt64Ty();
  auto* type = llvm::FunctionType::get(llvm::StructType::get(word, word, word),
                                       {ir_.getPtrTy(), ir_.getPtrTy(), index, index, index}, false);
  llvm::Function* function =
      llvm::Function::Create(type, llvm::Function::ExternalLinkage, kIterationName, ir_.module());
  function->setDoesNotThrow();
  function->addParamAttr(kArgumentsParameter, llvm::Attribute::NoAlias);
  function->addParamAttr(kAccumulatorsParameter,
                         nest_.kind == Nest::Kind::blocks ? llvm::Attribute::NonNull : llvm::Attribute::NoAlias);
  outline_.function = function;

  ir_.SetInsertPoint(llvm::BasicBlock::Create(ir_.getContext(), "arguments", function));
  llvm::BasicBlock* body = ir_.new_block("body");
  outline_.result = ir_.new_block("result");
  ir_.CreateBr(body);
  ir_.SetInsertPoint(outline_.result);
  for (llvm::PHINode*& result : results_) result = ir_.CreatePHI(word, 2);
  ir_.SetInsertPoint(body);
}

void KernelTranslator::enter_locals() {
  const jit::ControlFlow& flow = flow_of(*nest_.method);
  assigned_.resize(flow.code().max_locals);
  for (std::uint32_t bci = nest_.loop.header; bci < nest_.loop.end; bci = flow.at(bci).next()) {
    jit::ControlFlow::note_assigned(flow.at(bci), assigned_);
  }

  const std::vector<BasicType> types = flow.local_types_at(nest_.loop.header);
  path_.slots.resize(1 + types.size());
  for (std::size_t index = 0; index < types.size(); ++index) {
    const BasicType type = types[index];
    if (type == BasicType::void_) continue;
    Value*& value = path_.slots[1 + index].value;
    const auto local = static_cast<std::uint16_t>(index);
    const bool is_marked = llvm::is_contained(nest_.reduced_locals, local);
    if (assigned_[index] && type != BasicType::reference && (is_marked || plan_.presumed_reductions.contains(local))) {
      outline_.add_accumulator(
          kernel_,
          {.home = Accumulator::Home::local, .reduction = {.type = type}, .local = local, .is_marked = is_marked});
      value = outline_.accumulations.back().initial;
      continue;
    }
    value = argument({.kind = Argument::Kind::local,
                      .type = type,
                      .detail = index,
                      .is_marked = is_marked && nest_.kind == Nest::Kind::marked,
                      .name = nest_.name_of_local(local)});
    if (type == BasicType::reference) note_sample(value, locals_[index].object());
    if (!assigned_[index]) continue;
    auto* current = ir_.Insert(new llvm::FreezeInst(value));
    outline_.carried.push_back({local, *outline_.argument_number(value), current});
    value = current;
  }
}

void KernelTranslator::end_function() {
  merge(iteration_ends_);
  if (!is_reachable()) return;
  for (Outline::Carried& carried : outline_.carried) {
    carried.next = carried.cursor_offset != 0 ? ir_.CreateAdd(carried.current, ir_.getInt32(1))
                                              : path_.slots[1 + carried.local].value;
  }
  for (std::size_t i = 0; i < kernel_.accumulators.size(); ++i) {
    const Accumulator& one = kernel_.accumulators[i];
    if (one.home == Accumulator::Home::local)
      ir_.CreateStore(path_.slots[1 + one.local].value, outline_.accumulations[i].variable);
  }
  outline_.end = ir_.new_block("end");
  ir_.CreateBr(outline_.end);
  ir_.SetInsertPoint(outline_.end);
  give_result(0, ir_.getInt32(0), ir_.getInt32(0));

  ir_.SetInsertPoint(outline_.result);

  std::array<Value*, 3> words{results_[0], results_[1], results_[2]};
  ir_.CreateAggregateRet(words.data(), words.size());
}

void KernelTranslator::give_result(std::uint32_t site, Value* first, Value* second) {
  results_[0]->addIncoming(ir_.getInt32(site), ir_.GetInsertBlock());
  results_[1]->addIncoming(first, ir_.GetInsertBlock());
  results_[2]->addIncoming(second, ir_.GetInsertBlock());
  ir_.CreateBr(outline_.result);
  end_path();
}

int KernelTranslator::line() const {
  const Activation* outermost = top_;
  while (outermost != nullptr && outermost->caller != nullptr) outermost = outermost->caller;
  return nest_.method->code->line_of(outermost != nullptr ? outermost->bci : nest_.entry_bci);
}

vm::Class* KernelTranslator::linked_class(std::uint16_t index) {
  vm::Class* klass = linked([&] { return &vm::link_class(thread_, *top_->method.owner, index); });
  const bool makes_exception = top_->instruction().op == vm::Op::new_ && klass->is_throwable;
  if (!makes_exception) return klass;
  if (throw_new(*klass)) return nullptr;
  // Behind `if (a || b)`, there is no one branch to cut.
  if (is_survey() || !ir_.GetInsertBlock()->hasNPredecessorsOrMore(2) || !top_->flow.leads_to_throw(top_->bci))
    return klass;
  if (plan_.reason_for_departures.empty())
    plan_.reason_for_departures = fmt::format("line {} makes an exception from more than a constant or an int", line());
  depart(true);
  return nullptr;
}

vm::Class* KernelTranslator::linked_array_class(vm::Class& component) {
  return linked([&] { return &vm::array_class_of(thread_, component); });
}

vm::Field* KernelTranslator::linked_field() {
  return linked([&] { return &vm::link_field(thread_, top_->method, top_->instruction()); });
}

std::optional<vm::CallSite> KernelTranslator::linked_call() {
  if (top_->instruction().op == vm::Op::invokedynamic) {
    if (is_survey()) return vm::CallSite{&dynamic_call_};
    refuse("joins strings or makes a lambda");
  }
  return linked([&] { return vm::link_call(thread_, top_->method, top_->instruction()); });
}

std::optional<vm::Value> KernelTranslator::linked_constant() {
  const std::uint16_t index = top_->instruction().index;
  if (top_->method.owner->pool().tag(index) == vm::Tag::dynamic) refuse("loads a dynamic constant");
  return linked([&] { return vm::link_constant(thread_, *top_->method.owner, index); });
}

void KernelTranslator::require_initialized(vm::Class& klass) {
  // Code of a class runs only once the class is initialised, or by the thread that initialises it.
  if (klass.initialized || &klass == nest_.method->owner) return;
  linked([&] {
    if (!klass.is_jdk && !vm::is_initialized_anywhere(thread_, klass) && !may_initialize_early(thread_, klass)) {
      if (is_survey()) return kernel_.uninitialized.push_back(&klass);
      refuse(fmt::format("may be the first to initialise {}", klass.java_name()));
    }
    vm::initialize_early(thread_, klass);
  });
}

bool KernelTranslator::throw_new(vm::Class& klass) {
  using vm::Op;
  const vm::Instruction* next = &top_->instruction() + 1;
  if (next++->op != Op::dup) return false;
  const vm::Instruction* argument = next->op == Op::ldc || next->op == Op::iload ? next++ : nullptr;
  if (next->op != Op::invokespecial || next[1].op != Op::athrow) return false;
  vm::Class& owner = *top_->method.owner;
  if (argument != nullptr && argument->op == Op::ldc && owner.pool().tag(argument->index) != vm::Tag::string)
    return false;

  OwnException exception{};
  Value* operand = argument != nullptr && argument->op == Op::iload ? local(argument->index).value : ir_.getInt32(0);
  if (argument != nullptr && argument->op == Op::ldc) {
    exception.constant = linked([&] { return vm::link_constant(thread_, owner, argument->index); }).object();
  }
  const std::uint32_t bci = std::exchange(top_->bci, next->bci);
  exception.maker = linked_call()->method;
  const bool is_constructor = exception.maker->owner == &klass;
  if (is_constructor) fail_with({exception}, operand, ir_.getInt32(0));
  top_->bci = bci;
  return is_constructor;
}

void KernelTranslator::fail(jit::Failure failure, Value* first, Value* second) { fail_with({failure}, first, second); }

void KernelTranslator::throw_exception(const Operand& /*exception*/) {
  if (!is_survey()) refuse("throws an exception");
  fail(jit::Failure::null_pointer, ir_.getInt32(0), ir_.getInt32(0));
}

std::string_view KernelTranslator::catcher() const {
  for (const Activation* activation = top_; activation != nullptr; activation = activation->caller) {
    for (const vm::ExceptionHandler& handler : activation->flow.handlers_at(activation->bci)) {
      if (activation->caller != nullptr || nest_.loop.contains(handler.handler)) {
        if (!is_survey()) return "catches exceptions";
      } else if (assigned_.anyCommon(activation->flow.live_at(handler.handler))) {
        return "may throw to a handler that reads the loop's variables";
      } else if (is_survey() && handler.start > nest_.loop.header) {
        return "may throw to a handler that ends the loop";
      }
    }
  }
  return {};
}

void KernelTranslator::fail_with(FailureSite site, Value* first, Value* second) {
  if (is_survey()) reach_handlers();
  if (!std::holds_alternative<Departure>(site.failure) && !catcher().empty()) refuse(catcher());
  site.site = current_site(kernel_.code_sites);
  kernel_.failure_sites.push_back(site);
  outline_.failures.push_back(ir_.GetInsertBlock());
  give_result(kernel_.failure_sites.size(), first, second);
}

void KernelTranslator::leave_scope(std::uint32_t target) {
  if (target == nest_.loop.header) return arrive(iteration_ends_);
  if (!outline_.exits.empty()) refuse("leaves the loop early", kFindAdvice);
  outline_.exits.push_back(ir_.GetInsertBlock());
  give_result(0, ir_.getInt32(0), ir_.getInt32(0));
}

void KernelTranslator::at_loop_header() {
  if (top_->caller == nullptr) outline_.loop_headers[ir_.GetInsertBlock()] = top_->bci;
}

void KernelTranslator::call_virtual(vm::Method& resolved, jit::Arguments& arguments) {
  if (call_iterator(resolved)) return;
  if (is_survey()) return survey_virtual_call(resolved, arguments);
  std::vector<vm::Class*> classes;
  if (const std::optional<std::uint32_t> receiver = outline_.argument_number(arguments[0].value)) {
    if (vm::Class* klass = specialize(*receiver)) classes.push_back(klass);
  } else {
    classes = subclasses_of(*resolved.owner);
  }
  // With no object to call, the null check has failed already.
  if (classes.empty()) return fail(jit::Failure::null_pointer, ir_.getInt32(0), ir_.getInt32(0));
  for (vm::Class* klass : classes) {
    if (vm::find_selected_method(*klass, resolved) == nullptr) refuse("calls an abstract method");
  }
  call_by_class(resolved, arguments, classes, {});
}

void KernelTranslator::call_method(vm::Method& method, jit::Arguments& arguments) {
  if (&method == &dynamic_call_) return survey_dynamic_call(arguments);
  if (call_library(method, arguments)) return;
  if (method.intrinsic == vm::Intrinsic::check_index_verbosely) {
    Value* index = arguments[0].value;
    Value* length = arguments[1].value;
    guard(ir_.CreateAnd(ir_.CreateIsNotNeg(index), ir_.CreateICmpSLT(index, length)),
          [&] { fail_with({OwnException{&method, nullptr}}, index, length); });
    if (method.result_type != BasicType::void_) push(index);
    return;
  }
  const std::string obstacle = obstacle_to_inlining(method, arguments);
  if (is_survey() && (!obstacle.empty() || !is_worth_surveying(method, arguments))) {
    return call_unknown(arguments, is_through_handle(method) ? type_of_call() : method.result_type);
  }
  if (!obstacle.empty()) refuse(obstacle);
  inlined_bytes_ += method.code->bytecode.size();
  linked([&] { vm::verify(thread_, *method.owner); });
  calls_.emplace_back(&method, kernel_arguments_in(arguments));
  inline_call(method, arguments, is_survey());
  calls_.pop_back();
}

std::vector<Value*> KernelTranslator::kernel_arguments_in(const jit::Arguments& arguments) const {
  std::vector<Value*> references;
  for (const Operand& one : arguments) {
    if (one.value->getType()->isPointerTy() && outline_.argument_number(one.value)) references.push_back(one.value);
  }
  return references;
}

// An object that wraps another of its class calls the same method, but that has an end.
std::string KernelTranslator::obstacle_to_inlining(const vm::Method& method, const jit::Arguments& arguments) const {
  constexpr std::ptrdiff_t kMostWrappers = 8;
  const auto name = [&] { return fmt::format("{}.{}", method.owner->java_name(), method.name); };
  if (is_through_handle(method)) return "calls a method handle";
  if (method.code == nullptr) return "calls the native method " + name();
  if (&method == nest_.method || llvm::is_contained(calls_, std::pair(&method, kernel_arguments_in(arguments))) ||
      llvm::count(llvm::make_first_range(calls_), &method) == kMostWrappers) {
    return "calls the recursive method " + name();
  }
  return inlined_bytes_ + method.code->bytecode.size() > kMaxInlinedBytes ? "calls too much code" : "";
}

bool KernelTranslator::is_through_handle(const vm::Method& method) const {
  return top_->instruction().op == vm::Op::invokevirtual &&
         (method.is_static() || method.handle_intrinsic != vm::HandleIntrinsic::none);
}

BasicType KernelTranslator::type_of_call() const {
  return vm::basic_type_of(
      vm::Signature(top_->method.owner->pool().member(top_->instruction().index).descriptor).result);
}

void KernelTranslator::lock(Value* object) { require_own(object, "takes a lock that all iterations share"); }

// The call goes away with the object, if that turns out to be a temporary one.
void KernelTranslator::require_own(Value* object, std::string_view reason) {
  if (outline_.argument_number(object))
    refuse(reason, "give each iteration its own element of an array, and print or combine those after the loop");
  if (!is_survey())
    note_line(*ir_.call_named(jit::kLock, ir_.getVoidTy(), {object}, llvm::MemoryEffects::inaccessibleMemOnly()),
              line());
}

}  // namespace cojvm::gpu
