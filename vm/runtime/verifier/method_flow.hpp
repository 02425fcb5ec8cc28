#pragma once

#include <map>

#include "vm/classfile/stack_effect.hpp"
#include "vm/runtime/verifier/types.hpp"

namespace cojvm::vm::verifier {

/// A method's instructions, checked to branch only to each other.
struct MethodBody {
  MethodBody(Hierarchy& class_hierarchy, const Method& checked_method);

  const Instruction& at(std::uint32_t bci) const;
  /// The state in which a handler starts if an instruction throws in `state`.
  State state_in_handler(const State& state, const ExceptionHandler& handler) const;
  /// Fills up the locals with `top`.
  State state_with(std::vector<Type> locals) const;

  Hierarchy& hierarchy;
  const Method& method;
  const Code& code;
  std::vector<Instruction> instructions;
  std::vector<Type> parameters;  ///< As the first locals, with the receiver.
};

/// JVMS 4.10.1: one pass, against the StackMapTable.
void check_types(const MethodBody& body);
/// JVMS 4.10.2: for class files without stack maps, by data flow.
void infer_types(const MethodBody& body);

}  // namespace cojvm::vm::verifier
