#pragma once

#include <llvm/ADT/SmallPtrSet.h>
#include <llvm/IR/Instruction.h>

namespace cojvm::jit {

/// The objects that some branches test for null or for their class. Code behind those branches may rely on the answer,
/// so it must not be moved in front of them.
class Doubts {
 public:
  void note_branch(llvm::Instruction& terminator);
  /// The condition is now known to have this outcome in front of all the branches.
  void note_passed(const llvm::Value& condition, bool outcome);
  /// Whether the load or call is handed one of the objects, or a place in one.
  bool concern(const llvm::Instruction& instruction) const;

 private:
  void note_tests_in(llvm::Value& value);

  llvm::SmallPtrSet<const llvm::Value*, 8> may_be_null_;
  llvm::SmallPtrSet<const llvm::Value*, 8> may_be_of_other_class_;
  llvm::SmallPtrSet<const llvm::Value*, 32> seen_;
};

}  // namespace cojvm::jit
