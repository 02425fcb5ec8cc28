// The iteration's frame, linking, failures and calls.

#include "gpu/kernel/kernel_translator.hpp"

#include "gpu/kernel/initializers.hpp"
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
  translate(*nest_.method, {.entry = nest_.loop.header, .is_whole_call = false, .one_iteration = nest_.loop});
  end_function();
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
  function->addParamAttr(kAccumulatorsParameter, llvm::Attribute::NoAlias);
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
    if (assigned_[index] && type != BasicType::reference && llvm::is_contained(nest_.reduced_locals, index)) {
      value = ir_.CreateLoad(ir_.stack_type(type), accumulator(index, type, false));
      continue;
    }
    value = argument({.kind = Argument::Kind::local, .type = type, .detail = index});
    if (!assigned_[index]) continue;
    auto* current = ir_.Insert(new llvm::FreezeInst(value));
    outline_.carried.push_back({static_cast<std::uint16_t>(index), *outline_.argument_number(value), current});
    value = current;
  }
}

void KernelTranslator::end_function() {
  merge(iteration_ends_);
  if (!is_reachable()) return;
  for (Outline::Carried& carried : outline_.carried) carried.next = path_.slots[1 + carried.local].value;
  for (std::size_t i = 0; i < kernel_.accumulators.size(); ++i) {
    const Accumulator& one = kernel_.accumulators[i];
    if (!one.is_array) ir_.CreateStore(path_.slots[1 + one.local].value, outline_.accumulations[i].variable);
  }
  outline_.end = ir_.new_block("end");
  ir_.CreateBr(outline_.end);
  ir_.SetInsertPoint(outline_.end);
  give_result(0, ir_.getInt32(0), ir_.getInt32(0));

  ir_.SetInsertPoint(outline_.result);
  for (const auto& [variable, initial] : outline_.accumulations) {
    ir_.CreateStore(ir_.CreateLoad(initial->getType(), variable), initial->getPointerOperand());
  }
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

void KernelTranslator::refuse(std::string_view reason) const {
  const bool is_inlined = top_ != nullptr && top_->caller != nullptr;
  throw jit::Refusal{
      fmt::format("line {} {}{}", line(), reason,
                  is_inlined ? fmt::format(", in {}.{}", top_->method.owner->java_name(), top_->method.name) : "")};
}

template <typename Link>
auto KernelTranslator::linked(Link link) {
  try {
    return link();
  } catch (const vm::Thrown&) {
    // If the loop gets there, the interpreter meets the error again.
    refuse("cannot be linked: " + vm::class_of(vm::take_exception(thread_)).java_name());
  }
}

vm::Class* KernelTranslator::linked_class(std::uint16_t index) {
  vm::Class* klass = linked([&] { return &vm::link_class(thread_, *top_->method.owner, index); });
  const bool makes_exception = top_->instruction().op == vm::Op::new_ && klass->is_throwable;
  return makes_exception && throw_new(*klass) ? nullptr : klass;
}

vm::Class* KernelTranslator::linked_array_class(vm::Class& component) {
  return linked([&] { return &vm::array_class_of(thread_, component); });
}

vm::Field* KernelTranslator::linked_field() {
  vm::Field* field = linked([&] { return &vm::link_field(thread_, top_->method, top_->instruction()); });
  if (field->has(vm::flag::kVolatile)) refuse(fmt::format("uses the volatile field {}", field->name));
  return field;
}

std::optional<vm::CallSite> KernelTranslator::linked_call() {
  if (top_->instruction().op == vm::Op::invokedynamic) refuse("joins strings or makes a lambda");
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

void KernelTranslator::fail_with(FailureSite site, Value* first, Value* second) {
  for (const Activation* activation = top_; activation != nullptr; activation = activation->caller) {
    for (const vm::ExceptionHandler& handler : activation->flow.handlers_at(activation->bci)) {
      if (activation->caller != nullptr || nest_.loop.contains(handler.handler)) refuse("catches exceptions");
      if (assigned_.anyCommon(activation->flow.live_at(handler.handler))) {
        refuse("may throw to a handler that reads the loop's variables");
      }
    }
  }
  site.site = current_site(kernel_.code_sites);
  kernel_.failure_sites.push_back(site);
  outline_.failures.push_back(ir_.GetInsertBlock());
  give_result(kernel_.failure_sites.size(), first, second);
}

void KernelTranslator::leave_scope(std::uint32_t target) {
  if (target == nest_.loop.header) return arrive(iteration_ends_);
  if (!outline_.exits.empty()) refuse("leaves the loop early");
  outline_.exits.push_back(ir_.GetInsertBlock());
  give_result(0, ir_.getInt32(0), ir_.getInt32(0));
}

void KernelTranslator::at_loop_header() {
  if (top_->caller == nullptr) outline_.loop_headers[ir_.GetInsertBlock()] = top_->bci;
}

void KernelTranslator::call_virtual(vm::Method& resolved, jit::Arguments& arguments) {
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
  const std::string name = fmt::format("{}.{}", method.owner->java_name(), method.name);
  if (method.intrinsic == vm::Intrinsic::check_index_verbosely) {
    Value* index = arguments[0].value;
    Value* length = arguments[1].value;
    guard(ir_.CreateAnd(ir_.CreateIsNotNeg(index), ir_.CreateICmpSLT(index, length)),
          [&] { fail_with({OwnException{&method, nullptr}}, index, length); });
    if (method.result_type != BasicType::void_) push(index);
    return;
  }
  if (method.code == nullptr) refuse("calls the native method " + name);
  for (const Activation* activation = top_; activation != nullptr; activation = activation->caller) {
    if (&activation->method == &method) refuse("calls the recursive method " + name);
  }
  inlined_bytes_ += method.code->bytecode.size();
  if (inlined_bytes_ > kMaxInlinedBytes) refuse("calls too much code");
  linked([&] { vm::verify(thread_, *method.owner); });
  inline_call(method, arguments, false);
}

}  // namespace cojvm::gpu
