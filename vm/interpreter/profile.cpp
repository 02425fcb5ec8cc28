#include "vm/interpreter/profile.hpp"

#include "vm/interpreter/cell.hpp"
#include "vm/runtime/classes/linker.hpp"
#include "vm/runtime/classes/registry.hpp"
#include "vm/runtime/classes/unloading.hpp"

namespace cojvm::vm {
namespace {

constexpr unsigned kProfileCell = 2;

bool has_type_profile(const Method& method, const Instruction& instruction) {
  if (instruction.op == Op::checkcast || instruction.op == Op::instanceof) return true;
  if (instruction.op != Op::invokevirtual && instruction.op != Op::invokeinterface) return false;
  const std::optional<CallSite> site = peek_call(method, instruction);
  return site && site->is_virtual;
}

// Where classes come and go, code that counted on one would be thrown away again and again.
void forget_in(TypeProfile& profile, const Deaths& deaths) {
  if (deaths.include(profile.first)) profile = {ClassId{}, TypeProfile::kManyClasses};
  if (deaths.include(profile.second)) profile.second = TypeProfile::kManyClasses;
}

void forget_in(const Method& method, const Deaths& deaths) {
  Cell* cells = method.cells.load(std::memory_order_acquire);
  if (cells == nullptr) return;
  for (std::uint32_t bci = 0; bci < method.code->bytecode.size();) {
    const Instruction instruction = decode_instruction(method.code->bytecode, bci);
    if (has_type_profile(method, instruction)) forget_in(cells[bci + kProfileCell].types, deaths);
    bci = instruction.next();
  }
}

class CellsOfDeadClasses final : WeakTable {
  void forget(const Deaths& deaths) override {
    if (deaths.classes().empty()) return;
    for (Class* klass : deaths.classes()) {
      for (Method& method : klass->methods) delete[] method.cells.exchange(nullptr);
    }
    for_each_class([&](const Class& klass) {
      for (const Method& method : klass.methods) forget_in(method, deaths);
    });
  }
} cells_of_dead_classes;

}  // namespace

BranchProfile branch_profile(const Method& method, const Instruction& branch) {
  const Cell* cells = method.cells.load(std::memory_order_acquire);
  return cells == nullptr ? BranchProfile{} : cells[branch.bci + kProfileCell].branches;
}

TypeProfile type_profile(const Method& method, const Instruction& instruction) {
  const Cell* cells = method.cells.load(std::memory_order_acquire);
  return cells == nullptr ? TypeProfile{} : cells[instruction.bci + kProfileCell].types;
}

}  // namespace cojvm::vm
