#pragma once

// What the interpreter has seen on this node. Counts are racy, and all zero for a method that has not run.

#include <array>

#include "vm/classfile/bytecode.hpp"
#include "vm/model/class.hpp"

namespace cojvm::vm {

struct BranchProfile {
  std::uint32_t taken;
  std::uint32_t not_taken;
};

/// The first two classes seen. If there were more, or one has been unloaded, the second is kManyClasses.
struct TypeProfile {
  static constexpr ClassId kManyClasses{~0U};
  ClassId first;
  ClassId second;
};

/// For conditional branches.
BranchProfile branch_profile(const Method& method, const Instruction& branch);
/// For calls whose CallSite `is_virtual`, checkcast and instanceof. Nulls are not recorded.
TypeProfile type_profile(const Method& method, const Instruction& instruction);

}  // namespace cojvm::vm
