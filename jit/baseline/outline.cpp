#include "jit/baseline/outline.hpp"

#include "vm/classfile/stack_effect.hpp"

namespace cojvm::jit::baseline {

using vm::Op;

Outline::Outline(const vm::Method& method)
    : places_(method.code->bytecode.size()), keeps_receiver_(!method.is_static()) {
  for (const vm::ExceptionHandler& handler : method.code->handlers) jump_to(handler.handler, 1);
  jump_to(0, 0);
  while (!pending_.empty() && is_consistent_) {
    const std::uint32_t start = pending_.back();
    pending_.pop_back();
    follow(method, start);
  }
}

void Outline::follow(const vm::Method& method, std::uint32_t bci) {
  const base::ByteView bytecode = method.code->bytecode;
  for (;;) {
    const vm::Instruction instruction = vm::decode_instruction(bytecode, bci);
    const auto [popped, pushed] = vm::stack_effect(method.owner->pool(), instruction);
    const std::int32_t before = places_[bci].depth;
    const auto after = static_cast<std::int32_t>(before - popped + pushed);
    if (std::cmp_less(before, popped) || after > method.max_stack) {
      is_consistent_ = false;
      return;
    }
    if (within(instruction.op, Op::istore, Op::astore) && instruction.index == 0) keeps_receiver_ = false;
    for (const std::uint32_t target : vm::jump_targets(bytecode, instruction)) {
      jump_to(target, after);
      places_[target].is_loop_header |= target <= bci;
    }
    bci = instruction.next();
    if (bci == bytecode.size()) return;
    // A guess: a `ret` at another depth goes by the interpreter.
    if (instruction.op == Op::jsr) jump_to(return_addresses_.emplace_back(bci), before);
    if (!vm::falls_through(instruction.op) || !reach(bci, after)) return;
  }
}

bool Outline::reach(std::uint32_t bci, std::int32_t depth) {
  const std::int32_t earlier = std::exchange(places_[bci].depth, depth);
  if (earlier != Place::kUnreached && earlier != depth) is_consistent_ = false;
  return earlier == Place::kUnreached;
}

void Outline::jump_to(std::uint32_t bci, std::int32_t depth) {
  places_[bci].is_join = true;
  if (reach(bci, depth)) pending_.push_back(bci);
}

}  // namespace cojvm::jit::baseline
