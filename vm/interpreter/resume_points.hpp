#pragma once

#include <vector>

#include "vm/runtime/stack_walk.hpp"

namespace cojvm::vm {

/// What an activation needs in order to go on after a call. It depends only on the method's class file.
struct ResumePoint {
  Method& method;
  Cell* call;
  Cell* after_call;
  /// Of the operand stack, without the call's arguments.
  unsigned depth;
  unsigned result_slots;
  bool has_loops;
  /// The places among the locals and the operands that may still be read.
  std::vector<std::uint32_t> references, numbers;
};

/// For a call in a method without subroutines that has run on some node. The caller keeps its class alive. A safepoint,
/// unless the method has run on this node.
const ResumePoint& resume_point(JavaThread& thread, PackedLocation location) noexcept;

}  // namespace cojvm::vm
