// The references in an interpreted activation.

#include <map>

#include "vm/classfile/frame_layout.hpp"
#include "vm/classfile/stack_effect.hpp"
#include "vm/runtime/frames.hpp"

namespace cojvm::vm {
namespace {

struct Layout {
  std::vector<bool> locals;
  std::vector<bool> operands;
  /// How many operands the instruction, if it is a call, leaves under its arguments.
  std::size_t below_arguments = SIZE_MAX;
};

/// By the instruction, and whether its method is hot. Only the collector's thread uses it.
std::map<std::pair<const Cell*, bool>, Layout>& known_layouts() {
  static auto& layouts = *new std::map<std::pair<const Cell*, bool>, Layout>;
  return layouts;
}

std::vector<bool> reference_arguments(const Method& method) {
  std::vector<bool> references(method.is_static() ? 0 : 1, true);
  for (const std::string_view parameter : Signature(method.descriptor).parameters) {
    const BasicType type = basic_type_of(parameter);
    references.insert(references.end(), slots_of(type), type == BasicType::reference);
  }
  return references;
}

bool is_hot(const Method& method) { return method.compiler_state != nullptr; }

const Layout& layout_of(const Frame& frame) {
  const Method& method = *frame.method;
  const auto [entry, is_new] = known_layouts().try_emplace({frame.pc, is_hot(method)});
  Layout& layout = entry->second;
  if (!is_new) return layout;

  const Instruction instruction = decode_instruction(method.code->bytecode, bci_of(frame));
  const ConstantPool& pool = method.owner->pool();
  layout.locals = locals_with_roots(method, instruction.bci);
  layout.operands = reference_operands(pool, *method.code, instruction.bci);
  if (within(instruction.op, Op::invokevirtual, Op::invokedynamic) && !layout.operands.empty()) {
    layout.below_arguments = layout.operands.size() - stack_effect(pool, instruction).popped;
  }
  return layout;
}

}  // namespace

std::vector<bool> locals_with_references(const Method& method, std::uint32_t bci) {
  return reference_locals(*method.code, reference_arguments(method), bci);
}

// As in the stock VM, a variable keeps its object while it is in scope, but only up to its last use once the method is
// hot. Programs come to rely on both.
std::vector<bool> locals_with_roots(const Method& method, std::uint32_t bci) {
  return is_hot(method) ? live_reference_locals(*method.code, bci) : locals_with_references(method, bci);
}

const void* visit_interpreted_frame(const Frame& interpreted, CallArguments arguments,
                                    const threads::WordVisitor& visit) {
  const auto& frame = static_cast<const InterpretedFrame&>(interpreted);
  const Layout& layout = layout_of(frame);
  const auto visit_value = [&](const Value& value) { visit({&value.bits, 1}); };
  visit_value(frame.locked);
  for (std::size_t local = 0; local < layout.locals.size(); ++local) {
    if (layout.locals[local]) visit_value(frame.locals[local]);
  }

  const Value* bottom = frame.locals + frame.method->max_locals;
  std::size_t depth = frame.live_top - bottom;
  if (arguments == CallArguments::dead) depth = std::min(depth, layout.below_arguments);
  for (std::size_t place = 0; place < depth; ++place) {
    if (place >= layout.operands.size() || layout.operands[place]) visit_value(bottom[place]);
  }
  return frame.locals;
}

void forget_frame_layouts() { known_layouts().clear(); }

}  // namespace cojvm::vm
