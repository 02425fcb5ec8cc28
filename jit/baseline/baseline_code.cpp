#include "jit/baseline/baseline_code.hpp"

#include "jit/baseline/generator.hpp"

namespace cojvm::jit {

BaselineCode::~BaselineCode() {
  if (!instructions.empty()) release_code(instructions.data());
}

vm::BaselineLoop BaselineCode::loop_at(std::uint32_t bci) const {
  const auto loop = std::ranges::lower_bound(loops, bci, {}, &Loop::header);
  if (loop == loops.end() || loop->header != bci) return {};
  return {&instructions[loop->offset], reinterpret_cast<vm::BaselineLoop::Enter>(&instructions[loop_entry_offset])};
}

bool generate(BaselineCode& code) {
  const baseline::Outline outline(code.method);
  if (!outline.is_consistent()) return false;
  baseline::Generator(code, outline).generate();
  if (perf_listens()) tell_perf(code.instructions, code.method.qualified_name() + " (baseline)");
  return true;
}

}  // namespace cojvm::jit
