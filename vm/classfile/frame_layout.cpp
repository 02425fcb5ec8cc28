#include "vm/classfile/frame_layout.hpp"

#include <algorithm>
#include <optional>

#include "vm/classfile/descriptor.hpp"
#include "vm/classfile/stack_effect.hpp"

namespace cojvm::vm {
namespace {

/// A method's instructions, and the ways between them. A `ret` may lead to behind any `jsr`.
class Graph {
 public:
  struct Node {
    Instruction instruction;
    std::vector<std::uint32_t> successors;
    std::vector<std::uint32_t> handlers;
  };

  explicit Graph(const Code& code) : position_(code.bytecode.size()) {
    std::vector<std::uint32_t> return_points;
    for (std::uint32_t bci = 0; bci < code.bytecode.size(); bci = nodes_.back().instruction.next()) {
      const Instruction instruction = decode_instruction(code.bytecode, bci);
      position_[bci] = nodes_.size();
      Node& node = nodes_.emplace_back(instruction, jump_targets(code.bytecode, instruction));
      const bool has_next = instruction.next() < code.bytecode.size();
      if (has_next && falls_through(instruction.op)) node.successors.push_back(instruction.next());
      if (has_next && instruction.op == Op::jsr) return_points.push_back(instruction.next());
      for (const ExceptionHandler& handler : code.handlers) {
        if (bci >= handler.start && bci < handler.end) node.handlers.push_back(handler.handler);
      }
    }
    for (Node& node : nodes_) {
      if (node.instruction.op == Op::ret) node.successors = return_points;
    }
    has_subroutines_ = !return_points.empty();
  }

  const std::vector<Node>& nodes() const { return nodes_; }
  const Node& at(std::uint32_t bci) const { return nodes_[position_[bci]]; }
  bool has_subroutines() const { return has_subroutines_; }

  /// Whether an instruction that `is_goal` is reached from one of `pending`, before the local is written.
  template <typename IsGoal>
  bool reaches(std::vector<std::uint32_t> pending, unsigned local, IsGoal is_goal) const {
    std::vector<bool> seen(position_.size());
    while (!pending.empty()) {
      const Node& node = at(pending.back());
      pending.pop_back();
      if (seen[node.instruction.bci]) continue;
      seen[node.instruction.bci] = true;
      if (is_goal(node.instruction)) return true;
      pending.insert(pending.end(), node.handlers.begin(), node.handlers.end());
      if (!writes(node.instruction, local))
        pending.insert(pending.end(), node.successors.begin(), node.successors.end());
    }
    return false;
  }

  static bool writes(const Instruction& instruction, unsigned local) {
    const bool is_wide = instruction.op == Op::lstore || instruction.op == Op::dstore;
    return within(instruction.op, Op::istore, Op::astore) &&
           (instruction.index == local || (is_wide && instruction.index + 1 == local));
  }

 private:
  std::vector<Node> nodes_;
  std::vector<std::uint32_t> position_;
  bool has_subroutines_ = false;
};

/// For an instruction that pushes one place, and is no shuffle.
bool pushes_reference(const ConstantPool& pool, const Instruction& instruction) {
  const Op op = instruction.op;
  if (op == Op::ldc) return pool.loaded_type(instruction.index) == BasicType::reference;
  if (within(op, Op::getstatic, Op::invokedynamic)) {
    const std::string_view descriptor = pool.member(instruction.index).descriptor;
    return basic_type_of(op >= Op::invokevirtual ? Signature(descriptor).result : descriptor) == BasicType::reference;
  }
  return op == Op::aconst_null || op == Op::aload || op == Op::aaload || within(op, Op::new_, Op::anewarray) ||
         op == Op::checkcast || op == Op::multianewarray;
}

template <typename Reads>
std::vector<bool> live_locals(const Code& code, std::uint32_t bci, Reads reads) {
  const Graph graph(code);
  std::vector<bool> live(code.max_locals);
  for (unsigned local = 0; local < code.max_locals; ++local) {
    live[local] = graph.reaches({bci}, local, [&](const Instruction& instruction) {
      return reads(instruction.op) && instruction.index == local;
    });
  }
  return live;
}

void apply_to_operands(const ConstantPool& pool, const Instruction& instruction, std::vector<bool>& operands) {
  /// From dup to swap: for each place that is put on, the one taken off that it copies.
  static constexpr std::array<std::string_view, 7> kShuffles{"00", "101", "2012", "0101", "12012", "230123", "10"};
  const auto [popped, pushed] = stack_effect(pool, instruction);
  const std::vector<bool> taken(operands.end() - popped, operands.end());
  operands.resize(operands.size() - popped);
  if (!within(instruction.op, Op::dup, Op::swap)) {
    operands.insert(operands.end(), pushed, pushed == 1 && pushes_reference(pool, instruction));
    return;
  }
  for (const char place : kShuffles[distance(Op::dup, instruction.op)]) operands.push_back(taken[place - '0']);
}

}  // namespace

bool has_subroutines(const Code& code) {
  for (std::uint32_t bci = 0; bci < code.bytecode.size();) {
    const Instruction instruction = decode_instruction(code.bytecode, bci);
    if (instruction.op == Op::jsr) return true;
    bci = instruction.next();
  }
  return false;
}

std::vector<bool> reference_locals(const Code& code, const std::vector<bool>& arguments, std::uint32_t bci) {
  const Graph graph(code);
  std::vector<bool> references(code.max_locals, true);
  // A subroutine keeps each caller's locals, whatever the other callers have in them.
  if (graph.has_subroutines()) return references;
  for (unsigned local = 0; local < code.max_locals; ++local) {
    std::vector<std::uint32_t> without_reference;
    if (local >= arguments.size() || !arguments[local]) without_reference.push_back(0);
    for (const auto& [instruction, successors, handlers] : graph.nodes()) {
      if (instruction.op == Op::astore || !Graph::writes(instruction, local)) continue;
      without_reference.insert(without_reference.end(), successors.begin(), successors.end());
    }
    references[local] = !graph.reaches(std::move(without_reference), local,
                                       [&](const Instruction& instruction) { return instruction.bci == bci; });
  }
  return references;
}

std::vector<bool> live_reference_locals(const Code& code, std::uint32_t bci) {
  return live_locals(code, bci, [](Op op) { return op == Op::aload; });
}

std::vector<bool> live_number_locals(const Code& code, std::uint32_t bci) {
  return live_locals(code, bci, [](Op op) { return within(op, Op::iload, Op::dload) || op == Op::iinc; });
}

// Verified code has the same kinds of operands on every way to an instruction, so the first way will do.
std::vector<bool> reference_operands(const ConstantPool& pool, const Code& code, std::uint32_t bci) {
  const Graph graph(code);
  if (graph.has_subroutines()) return {};
  std::vector<bool> seen(code.bytecode.size());
  std::vector<std::pair<std::uint32_t, std::vector<bool>>> pending{{0, {}}};
  while (!pending.empty()) {
    auto [start, operands] = std::move(pending.back());
    pending.pop_back();
    if (start == bci) return operands;
    if (seen[start]) continue;
    seen[start] = true;
    const Graph::Node& node = graph.at(start);
    for (const std::uint32_t handler : node.handlers) pending.emplace_back(handler, std::vector{true});
    apply_to_operands(pool, node.instruction, operands);
    for (const std::uint32_t successor : node.successors) pending.emplace_back(successor, operands);
  }
  return {};
}

}  // namespace cojvm::vm
