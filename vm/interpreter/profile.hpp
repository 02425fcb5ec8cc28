#pragma once

// What the interpreter and baseline code have seen, here or on a node whose code this one has taken. Counts are racy,
// and all zero for a method that has not run.

#include <array>

#include "vm/classfile/bytecode.hpp"
#include "vm/model/class.hpp"

namespace cojvm::vm {

class MetadataReader;
class MetadataWriter;

struct BranchProfile {
  std::uint32_t taken;
  std::uint32_t not_taken;
};

/// The first two classes seen. If there were more, or one has been unloaded, the second is kManyClasses.
struct TypeProfile {
  static constexpr ClassId kManyClasses{~0U};
  ClassId first;
  ClassId second;

  bool is_empty() const { return first == ClassId{} && second == ClassId{}; }
  void note(ClassId seen) {
    if (first == seen || second == seen || second == kManyClasses) return;
    if (first == ClassId{}) {
      first = seen;
    } else {
      second = second == ClassId{} ? seen : kManyClasses;
    }
  }
};

/// Which of an instruction's cells holds either kind.
inline constexpr unsigned kProfileCell = 2;

/// For conditional branches.
BranchProfile branch_profile(const Method& method, const Instruction& branch);
/// For calls whose CallSite `is_virtual`, checkcast and instanceof. Nulls are not recorded.
TypeProfile type_profile(const Method& method, const Instruction& instruction);

/// The method's profile, and the links that it rests on. It is no safepoint.
void put_profile(MetadataWriter& out, const Method& method);
/// Merging the same one again changes nothing.
void merge_profile(JavaThread& thread, MetadataReader& in, Method& method);

}  // namespace cojvm::vm
