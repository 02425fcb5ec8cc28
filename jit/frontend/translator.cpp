// Paths through a method: blocks, joins, branches and inlining.

#include "jit/frontend/translator.hpp"

namespace cojvm::jit {

using llvm::BasicBlock;
using llvm::CmpInst;
using llvm::Value;
using vm::Instruction;
using vm::Op;

namespace {

constexpr double kAssumedTrips = 8;

bool is_wide(const Value* value) { return value->getType()->isIntegerTy(64) || value->getType()->isDoubleTy(); }

}  // namespace

Translator::Activation::Activation(vm::Method& method, const ControlFlow& flow, const Scope& scope, Activation* caller,
                                   std::size_t base)
    : method(method),
      flow(flow),
      scope(scope),
      order(flow, scope),
      caller(caller),
      base(base),
      joins(order.blocks().size()),
      bci(scope.entry) {}

const ControlFlow& Translator::flow_of(const vm::Method& method) {
  return flows_.try_emplace(&method, *method.code).first->second;
}

vm::CodeSite* Translator::current_site(std::deque<vm::CodeSite>& storage) const {
  const std::size_t first = storage.size();
  for (const Activation* activation = top_; activation != nullptr; activation = activation->caller) {
    storage.emplace_back(&activation->method, activation->bci, nullptr);
    if (activation != top_) storage.end()[-2].inlined_at = &storage.back();
  }
  return top_ != nullptr ? &storage[first] : nullptr;
}

void Translator::translate(vm::Method& method, const Scope& scope) {
  Activation activation(method, flow_of(method), scope, nullptr, 0);
  run(activation);
}

void Translator::inline_call(vm::Method& method, const Arguments& arguments, bool with_handlers) {
  Activation callee(method, flow_of(method), {.with_handlers = with_handlers}, top_, path_.slots.size());
  const double frequency = path_.frequency;
  path_.slots.emplace_back();
  for (const Operand& argument : arguments) push(argument);
  path_.slots.resize(callee.stack_base());
  run(callee);
  merge(callee.returns);
  path_.frequency = frequency;
}

void Translator::run(Activation& activation) {
  top_ = &activation;
  path_.popped.clear();
  if (activation.method.has(vm::flag::kSynchronized) && activation.scope.is_whole_call) {
    const Operand monitor = activation.method.is_static() ? object_constant(activation.method.owner->mirror) : local(0);
    lock(monitor.value);
    path_.slots[activation.base] = monitor;
  }
  forget_dead_locals(activation.bci);
  arrive(activation.joins[0].arrivals);

  for (const BlockOrder::Block& block : activation.order.blocks()) {
    Activation::Join& join = activation.joins[activation.block];
    activation.bci = block.start;
    merge(join.arrivals);
    if (is_reachable() && block.is_loop_header) open_loop(join, block);
    while (is_reachable()) {
      const Instruction& instruction = activation.instruction();
      path_.popped.clear();
      before_instruction();
      translate(instruction);
      if (!is_reachable()) break;
      if (activation.flow.starts_block(instruction.next())) {
        jump(instruction.next());
      } else {
        activation.bci = instruction.next();
      }
    }
    ++activation.block;
  }
  top_ = activation.caller;
}

void Translator::open_loop(Activation::Join& join, const BlockOrder::Block& block) {
  path_.popped.clear();
  before_loop();
  BasicBlock* preheader = ir_.GetInsertBlock();
  join.loop_header = ir_.new_block("loop");
  ir_.CreateBr(join.loop_header);
  ir_.SetInsertPoint(join.loop_header);
  for (std::size_t slot = top_->local(0); slot < path_.slots.size(); ++slot) {
    Operand& operand = path_.slots[slot];
    if (operand.value == nullptr || (slot < top_->stack_base() && !block.assigned[slot - top_->local(0)])) continue;
    llvm::PHINode* phi = ir_.CreatePHI(operand.value->getType(), 2);
    phi->addIncoming(operand.value, preheader);
    join.phis.emplace_back(slot, phi);
    operand = {phi};
  }
  path_.frequency *= kAssumedTrips;
  at_loop_header();
}

void Translator::forget_dead_locals(std::uint32_t bci) {
  const LocalSet& live = top_->flow.live_at(bci);
  for (unsigned index = 0; index < live.size(); ++index) {
    if (!live[index]) local(index) = {};
  }
}

void Translator::jump(std::uint32_t target) {
  const std::optional<unsigned> successor = top_->order.successor(top_->block, target);
  if (!successor) return leave_scope(target);
  forget_dead_locals(target);
  Activation::Join& join = top_->joins[*successor];
  if (*successor > top_->block) return arrive(join.arrivals);

  for (const auto& [slot, phi] : join.phis) {
    Value* value = path_.slots[slot].value;
    if (value == nullptr || value->getType() != phi->getType()) throw Refusal{"a local changes its type in a loop"};
    phi->addIncoming(value, ir_.GetInsertBlock());
  }
  ir_.CreateBr(join.loop_header);
  end_path();
}

void Translator::arrive(Arrivals& arrivals) {
  if (is_reachable()) arrivals.emplace_back(ir_.GetInsertBlock(), std::move(path_));
  end_path();
}

void Translator::merge(Arrivals& arrivals) {
  if (arrivals.empty()) return end_path();
  ir_.SetInsertPoint(arrivals[0].first);
  if (arrivals.size() == 1) {
    path_ = std::move(arrivals[0].second);
    return arrivals.clear();
  }

  BasicBlock* joined = ir_.new_block();
  path_ = {.slots = arrivals[0].second.slots, .frequency = 0};
  for (const auto& [block, path] : arrivals) {
    llvm::BranchInst::Create(joined, block);
    path_.frequency += path.frequency;
  }
  ir_.SetInsertPoint(joined);
  for (std::size_t slot = 0; slot < path_.slots.size(); ++slot) {
    Operand& merged = path_.slots[slot];
    const auto all = [&](auto holds) {
      return std::ranges::all_of(arrivals, [&](const auto& arrival) { return holds(arrival.second.slots[slot]); });
    };
    if (all([&](const Operand& one) { return one.value == merged.value; })) {
      if (!all([&](const Operand& one) { return one.exact_since == merged.exact_since; })) {
        merged = {.value = merged.value, .non_null_since = merged.non_null_since};
      }
      if (!all([&](const Operand& one) { return one.non_null_since == merged.non_null_since; })) {
        merged.non_null_since = nullptr;
      }
    } else if (all([&](const Operand& one) { return one.value && one.value->getType() == merged.value->getType(); })) {
      llvm::PHINode* phi = ir_.CreatePHI(merged.value->getType(), arrivals.size());
      for (const auto& [block, path] : arrivals) phi->addIncoming(path.slots[slot].value, block);
      const bool is_exact = merged.exact && all([&](const Operand& one) { return one.exact == merged.exact; });
      const bool is_non_null = all([](const Operand& one) { return one.non_null_since != nullptr; });
      merged = {phi, is_exact ? merged.exact : nullptr, is_exact ? phi : nullptr, is_non_null ? phi : nullptr};
    } else {
      merged = {};
    }
  }
  arrivals.clear();
}

void Translator::aside(BasicBlock* block, llvm::function_ref<void()> body) {
  BasicBlock* current = ir_.GetInsertBlock();
  Path path = path_;
  Activation* top = top_;
  ir_.SetInsertPoint(block);
  body();
  COJVM_CHECK(!is_reachable(), "a side path of {} does not end", top->method.qualified_name());
  ir_.SetInsertPoint(current);
  path_ = std::move(path);
  top_ = top;
}

llvm::BranchInst* Translator::guard(Value* condition, llvm::function_ref<void()> otherwise) {
  if (condition == ir_.getTrue()) return nullptr;
  BasicBlock* from = ir_.GetInsertBlock();
  aside(ir_.expect(condition), otherwise);
  return llvm::cast<llvm::BranchInst>(from->getTerminator());
}

void Translator::check(Value* condition, Failure failure, Value* first, Value* second) {
  guard(condition, [&] { fail(failure, first ? first : ir_.getInt32(0), second ? second : ir_.getInt32(0)); });
}

void Translator::learn_not_null(Operand& object) {
  if (object.non_null_since != nullptr) return;
  object.non_null_since = ir_.GetInsertBlock();
  for (Operand& slot : path_.slots) {
    if (slot.value == object.value && slot.non_null_since == nullptr) slot.non_null_since = object.non_null_since;
  }
}

void Translator::learn_class(Operand& object, vm::Class& klass) {
  object.exact = &klass;
  object.exact_since = ir_.GetInsertBlock();
  for (Operand& slot : path_.slots) {
    if (slot.value == object.value && slot.exact == nullptr) {
      slot.exact = &klass;
      slot.exact_since = object.exact_since;
    }
  }
}

void Translator::push(const Operand& operand) {
  path_.slots.push_back(operand);
  if (is_wide(operand.value)) path_.slots.emplace_back();
}

Operand Translator::pop_slot() {
  path_.popped.push_back(path_.slots.back());
  path_.slots.pop_back();
  return path_.popped.back();
}

Operand Translator::pop() {
  const Operand top = pop_slot();
  return top.value != nullptr ? top : pop_slot();
}

Value* Translator::branch_condition(Op op, Operand& tested) {
  static constexpr std::array kInteger{CmpInst::ICMP_EQ,  CmpInst::ICMP_NE,  CmpInst::ICMP_SLT,
                                       CmpInst::ICMP_SGE, CmpInst::ICMP_SGT, CmpInst::ICMP_SLE};
  static constexpr std::array kNanIsLess{CmpInst::FCMP_OEQ, CmpInst::FCMP_UNE, CmpInst::FCMP_ULT,
                                         CmpInst::FCMP_OGE, CmpInst::FCMP_OGT, CmpInst::FCMP_ULE};
  static constexpr std::array kNanIsGreater{CmpInst::FCMP_OEQ, CmpInst::FCMP_UNE, CmpInst::FCMP_OLT,
                                            CmpInst::FCMP_UGE, CmpInst::FCMP_UGT, CmpInst::FCMP_OLE};
  tested = pop();
  if (op == Op::ifnull || op == Op::ifnonnull) {
    if (tested.non_null_since != nullptr) return ir_.getInt1(op == Op::ifnonnull);
    return op == Op::ifnull ? ir_.CreateIsNull(tested.value) : ir_.CreateIsNotNull(tested.value);
  }
  const unsigned relation = distance(Op::ifeq, op) % kInteger.size();
  if (op >= Op::if_icmpeq) return ir_.CreateICmp(kInteger[relation], pop().value, tested.value);

  const auto found = comparisons_.find(tested.value);
  if (found == comparisons_.end()) return ir_.CreateICmp(kInteger[relation], tested.value, ir_.getInt32(0));
  const auto [kind, left, right] = found->second;
  const auto& predicates = kind == Op::lcmp                         ? kInteger
                           : kind == Op::fcmpl || kind == Op::dcmpl ? kNanIsLess
                                                                    : kNanIsGreater;
  return ir_.CreateCmp(predicates[relation], left, right);
}

void Translator::branch(const Instruction& instruction) {
  Operand tested;
  Value* condition = branch_condition(instruction.op, tested);
  if (const auto* known = llvm::dyn_cast<llvm::ConstantInt>(condition)) {
    return jump(known->isOne() ? instruction.index : instruction.next());
  }

  const auto [taken, not_taken] = branch_counts();
  BasicBlock* if_taken = ir_.new_block();
  BasicBlock* if_not_taken = ir_.new_block();
  ir_.CreateCondBr(condition, if_taken, if_not_taken,
                   (taken | not_taken) != 0 ? ir_.weights(taken / 2 + 1, not_taken / 2 + 1) : nullptr);
  const auto follow = [&](bool is_taken) {
    const std::uint32_t target = is_taken ? instruction.index : instruction.next();
    const double count = is_taken ? taken : not_taken;
    const double other_count = is_taken ? not_taken : taken;
    if (count == 0 && other_count != 0 && prune_branch(target)) return;
    const bool ends_loop = top_->flow.loop_depth(target) < top_->flow.loop_depth(instruction.bci);
    path_.frequency *= ends_loop ? 1 / kAssumedTrips : (count + 1) / (count + other_count + 2);
    if (instruction.op == (is_taken ? Op::ifnonnull : Op::ifnull)) learn_not_null(tested);
    jump(target);
  };
  aside(if_taken, [&] { follow(true); });
  ir_.SetInsertPoint(if_not_taken);
  follow(false);
}

void Translator::switch_on(const Instruction& instruction) {
  Value* key = pop().value;
  const auto cases = vm::switch_cases(top_->method.code->bytecode, instruction);
  if (const auto* known = llvm::dyn_cast<llvm::ConstantInt>(key)) {
    const auto found = std::ranges::find_if(cases, [&](const auto& one) { return one.first == known->getSExtValue(); });
    return jump(found != cases.end() ? found->second : instruction.index);
  }

  std::map<std::uint32_t, BasicBlock*> edges{{instruction.index, ir_.new_block()}};
  llvm::SwitchInst* dispatch = ir_.CreateSwitch(key, edges[instruction.index], cases.size());
  for (const auto& [value, target] : cases) {
    BasicBlock*& edge = edges[target];
    if (edge == nullptr) edge = ir_.new_block();
    dispatch->addCase(ir_.getInt32(value), edge);
  }
  path_.frequency /= static_cast<double>(edges.size());
  for (const auto& edge : edges) aside(edge.second, [&] { jump(edge.first); });
  end_path();
}

void Translator::return_from(const Instruction& instruction) {
  Operand result = instruction.op == Op::return_ ? Operand{} : pop();
  if (Value* monitor = path_.slots[top_->base].value) unlock(monitor);
  if (instruction.op == Op::ireturn && needs_narrowing()) {
    const vm::BasicType type = top_->method.result_type;
    result = {ir_.to_stack(ir_.to_memory(result.value, type), type)};
  }
  if (top_->caller == nullptr) return finish(result.value);
  path_.slots.resize(top_->base);
  if (result.value != nullptr) push(result);
  arrive(top_->returns);
}

}  // namespace cojvm::jit
