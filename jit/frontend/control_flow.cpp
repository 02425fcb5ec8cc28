#include "jit/frontend/control_flow.hpp"

#include <algorithm>
#include <map>
#include <ranges>

#include "vm/classfile/stack_effect.hpp"

namespace cojvm::jit {

using vm::Instruction;
using vm::Op;

ControlFlow::ControlFlow(const vm::Code& code)
    : code_(code), position_(code.bytecode.size()), starts_block_(code.bytecode.size() + 1) {
  for (std::uint32_t bci = 0; bci < code.bytecode.size(); bci = instructions_.back().next()) {
    position_[bci] = instructions_.size();
    instructions_.push_back(vm::decode_instruction(code.bytecode, bci));
    const Op op = instructions_.back().op;
    if (op == Op::jsr || op == Op::ret) throw Refusal{"uses jsr and ret"};
  }
  find_blocks_and_loops();
  find_live_locals();
}

unsigned ControlFlow::loop_depth(std::uint32_t bci) const {
  return std::ranges::count_if(loops_, [&](const LoopRange& loop) { return loop.contains(bci); });
}

std::vector<std::uint32_t> ControlFlow::successors(const Instruction& instruction) const {
  std::vector<std::uint32_t> targets = vm::jump_targets(code_.bytecode, instruction);
  if (vm::falls_through(instruction.op) && instruction.next() != code_.bytecode.size())
    targets.push_back(instruction.next());
  return targets;
}

bool ControlFlow::leads_to_throw(std::uint32_t bci) const {
  while (successors(at(bci)) == std::vector{at(bci).next()}) bci = at(bci).next();
  return at(bci).op == Op::athrow;
}

std::vector<vm::ExceptionHandler> ControlFlow::handlers_at(std::uint32_t bci) const {
  std::vector<vm::ExceptionHandler> covering;
  for (const vm::ExceptionHandler& handler : code_.handlers) {
    if (bci >= handler.start && bci < handler.end) covering.push_back(handler);
  }
  return covering;
}

std::vector<vm::BasicType> ControlFlow::local_types_at(std::uint32_t bci) const {
  std::vector<vm::BasicType> types(code_.max_locals, vm::BasicType::void_);
  for (const unsigned index : live_at(bci).set_bits()) {
    std::vector<bool> seen(code_.bytecode.size());
    for (std::vector<std::uint32_t> pending{bci}; types[index] == vm::BasicType::void_;) {
      const Instruction& instruction = at(pending.back());
      pending.pop_back();
      if (seen[instruction.bci] || !live_at(instruction.bci)[index]) continue;
      seen[instruction.bci] = true;
      if (instruction.index == index && instruction.op == Op::iinc) types[index] = vm::BasicType::int_;
      if (instruction.index == index && within(instruction.op, Op::iload, Op::aload)) {
        types[index] = vm::facts_of(instruction.op).type;
      }
      for (const vm::ExceptionHandler& handler : handlers_at(instruction.bci)) pending.push_back(handler.handler);
      if (instruction.index == index && is_local_store(instruction.op)) continue;
      std::ranges::copy(successors(instruction), std::back_inserter(pending));
    }
  }
  return types;
}

void ControlFlow::note_assigned(const Instruction& instruction, LocalSet& assigned) {
  if (!is_local_store(instruction.op) && instruction.op != Op::iinc) return;
  assigned.set(instruction.index);
  if (instruction.op == Op::lstore || instruction.op == Op::dstore) assigned.set(instruction.index + 1);
}

void ControlFlow::find_blocks_and_loops() {
  std::map<std::uint32_t, std::uint32_t> loop_ends;
  for (const Instruction& instruction : instructions_) {
    const std::vector<std::uint32_t> targets = successors(instruction);
    if (targets.size() == 1 && instruction.op != Op::goto_ && targets[0] == instruction.next()) continue;
    starts_block_[instruction.next()] = true;
    for (const std::uint32_t target : targets) {
      starts_block_[target] = true;
      if (target <= instruction.bci) loop_ends[target] = instruction.next();
    }
  }
  starts_block_.back() = true;
  for (const vm::ExceptionHandler& handler : code_.handlers) starts_block_[handler.handler] = true;
  for (const auto& [header, end] : loop_ends) loops_.push_back({header, end});
}

void ControlFlow::find_live_locals() {
  live_.assign(instructions_.size(), LocalSet(code_.max_locals));
  for (bool changed = true; changed;) {
    changed = false;
    for (const Instruction& instruction : std::views::reverse(instructions_)) {
      LocalSet live(code_.max_locals);
      for (const std::uint32_t target : successors(instruction)) live |= live_at(target);
      if (is_local_store(instruction.op)) live.reset(instruction.index);
      if (within(instruction.op, Op::iload, Op::aload) || instruction.op == Op::iinc) live.set(instruction.index);
      for (const vm::ExceptionHandler& handler : handlers_at(instruction.bci)) live |= live_at(handler.handler);
      LocalSet& known = live_[position_[instruction.bci]];
      changed |= live != known;
      known = std::move(live);
    }
  }
}

namespace {

/// A depth-first search that lists blocks as it finishes them.
class BlockSearch {
 public:
  BlockSearch(const ControlFlow& flow, const Scope& scope) : flow_(flow), scope_(scope) {
    for (const LoopRange& loop : flow.loops()) {
      if (!scope.one_iteration && loop.contains(scope.entry) && loop.header != scope.entry) around_.push_back(loop);
    }
    visit(scope.entry, around_.size());
  }

  std::vector<BlockOrder::Block> found;
  std::vector<unsigned> finished;

 private:
  /// `unfinished` counts the loops around the entry that are still in the iteration that was entered.
  unsigned visit(std::uint32_t start, std::size_t unfinished) {
    while (unfinished > 0 && (start == around_[unfinished - 1].header || !around_[unfinished - 1].contains(start))) {
      --unfinished;
    }
    const auto [place, is_new] = numbers_.try_emplace({start, unfinished}, found.size());
    const unsigned number = place->second;
    if (!is_new) return number;

    found.push_back({.start = start, .assigned = LocalSet(flow_.code().max_locals)});
    // Later targets are searched first, which leaves the blocks close to their order in the bytecode.
    std::vector<std::uint32_t> targets = scan(found.back());
    std::ranges::sort(targets, std::greater{});
    targets.erase(std::unique(targets.begin(), targets.end()), targets.end());
    for (const std::uint32_t target : targets) {
      if (scope_.one_iteration && (target == scope_.entry || !scope_.one_iteration->contains(target))) continue;
      const unsigned successor = visit(target, unfinished);
      found[number].successors.emplace_back(target, successor);
    }
    finished.push_back(number);
    return number;
  }

  std::vector<std::uint32_t> scan(BlockOrder::Block& block) const {
    std::vector<std::uint32_t> targets;
    for (std::uint32_t bci = block.start;;) {
      const Instruction& instruction = flow_.at(bci);
      ControlFlow::note_assigned(instruction, block.assigned);
      if (scope_.with_handlers) {
        for (const vm::ExceptionHandler& handler : flow_.handlers_at(bci)) targets.push_back(handler.handler);
      }
      bci = instruction.next();
      if (flow_.starts_block(bci)) {
        std::ranges::copy(flow_.successors(instruction), std::back_inserter(targets));
        return targets;
      }
    }
  }

  const ControlFlow& flow_;
  const Scope& scope_;
  std::vector<LoopRange> around_;
  std::map<std::pair<std::uint32_t, std::size_t>, unsigned> numbers_;
};

}  // namespace

BlockOrder::BlockOrder(const ControlFlow& flow, const Scope& scope) {
  BlockSearch search(flow, scope);
  std::vector<unsigned> position(search.found.size());
  for (const unsigned number : std::views::reverse(search.finished)) {
    position[number] = blocks_.size();
    blocks_.push_back(std::move(search.found[number]));
  }
  for (Block& block : blocks_) {
    for (auto& [target, successor] : block.successors) successor = position[successor];
  }
  find_loops();
}

void BlockOrder::find_loops() {
  std::vector<std::vector<unsigned>> predecessors(blocks_.size());
  for (unsigned block = 0; block < blocks_.size(); ++block) {
    for (const auto& [target, successor] : blocks_[block].successors) predecessors[successor].push_back(block);
  }
  for (unsigned header = 0; header < blocks_.size(); ++header) {
    std::vector<unsigned> pending;
    std::ranges::copy_if(predecessors[header], std::back_inserter(pending), [&](unsigned b) { return b >= header; });
    if (pending.empty()) continue;
    blocks_[header].is_loop_header = true;
    std::vector<bool> seen(blocks_.size());
    seen[header] = true;
    while (!pending.empty()) {
      const unsigned block = pending.back();
      pending.pop_back();
      if (seen[block]) continue;
      if (block < header) throw Refusal{"has a loop with several entries"};
      seen[block] = true;
      blocks_[header].assigned |= blocks_[block].assigned;
      std::ranges::copy(predecessors[block], std::back_inserter(pending));
    }
  }
}

std::optional<unsigned> BlockOrder::successor(unsigned block, std::uint32_t target) const {
  for (const auto& [bci, successor] : blocks_[block].successors) {
    if (bci == target) return successor;
  }
  return std::nullopt;
}

}  // namespace cojvm::jit
