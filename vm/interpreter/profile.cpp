#include "vm/interpreter/profile.hpp"

#include "vm/interpreter/cell.hpp"
#include "vm/interpreter/interpreter.hpp"
#include "vm/runtime/classes/linker.hpp"
#include "vm/runtime/classes/registry.hpp"
#include "vm/runtime/classes/shared_links.hpp"
#include "vm/runtime/classes/unloading.hpp"

namespace cojvm::vm {
namespace {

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

constexpr std::uint32_t kNoMoreInstructions = ~0U;

void put_types(MetadataWriter& out, TypeProfile seen) {
  for (const ClassId id : {seen.first, seen.second})
    out.put_class(id != TypeProfile::kManyClasses ? class_table[raw(id)].load() : nullptr);
  out.put(seen.second == TypeProfile::kManyClasses);
}

void merge_types(MetadataReader& in, TypeProfile& profile) {
  for (const Class* klass : {in.get_class(), in.get_class()}) {
    if (klass != nullptr) profile.note(klass->id);
  }
  if (in.get<bool>()) profile.second = TypeProfile::kManyClasses;
}

}  // namespace

BranchProfile branch_profile(const Method& method, const Instruction& branch) {
  const Cell* cells = method.cells.load(std::memory_order_acquire);
  return cells == nullptr ? BranchProfile{} : cells[branch.bci + kProfileCell].branches;
}

TypeProfile type_profile(const Method& method, const Instruction& instruction) {
  const Cell* cells = method.cells.load(std::memory_order_acquire);
  return cells == nullptr ? TypeProfile{} : cells[instruction.bci + kProfileCell].types;
}

void put_profile(MetadataWriter& out, const Method& method) {
  // Links come first in the message, but are read last here, so that they cover each profile that is sent.
  std::vector<Instruction> profiled;
  const bool has_run = method.cells.load(std::memory_order_acquire) != nullptr;
  for (std::uint32_t bci = 0; has_run && bci < method.code->bytecode.size();) {
    const Instruction instruction = decode_instruction(method.code->bytecode, bci);
    if (is_conditional_branch(instruction.op) || has_type_profile(method, instruction)) profiled.push_back(instruction);
    bci = instruction.next();
  }
  put_links(out, method);
  out.put(has_run);
  if (!has_run) return;
  for (const Instruction& instruction : profiled) {
    out.put(instruction.bci);
    if (is_conditional_branch(instruction.op)) {
      out.put(branch_profile(method, instruction));
    } else {
      put_types(out, type_profile(method, instruction));
    }
  }
  out.put(kNoMoreInstructions);
}

void merge_profile(JavaThread& thread, MetadataReader& in, Method& method) {
  merge_links(in, method);
  if (!in.get<bool>()) return;
  Cell* cells = cells_of(thread, method);
  COJVM_CHECK(cells != nullptr, "another node has run {}, which cannot be verified", method.qualified_name());
  for (auto bci = in.get<std::uint32_t>(); bci != kNoMoreInstructions; bci = in.get<std::uint32_t>()) {
    const Op op = decode_instruction(method.code->bytecode, bci).op;
    Cell& cell = cells[bci + kProfileCell];
    if (is_conditional_branch(op)) {
      const auto theirs = in.get<BranchProfile>();
      cell.branches = {std::max(cell.branches.taken, theirs.taken),
                       std::max(cell.branches.not_taken, theirs.not_taken)};
    } else {
      merge_types(in, cell.types);
    }
  }
}

}  // namespace cojvm::vm
