#pragma once

#include "vm/classfile/bytecode.hpp"
#include "vm/runtime/verifier/types.hpp"

namespace cojvm::vm::verifier {

/// Applies instructions to the types of a method's locals and operands, and rejects those that do not suit them. Where
/// control goes next is the caller's business.
class Effects {
 public:
  Effects(Hierarchy& hierarchy, const Method& method, State& state);

  void apply(const Instruction& instruction);

 private:
  void push(const Type& type);
  Type pop_place();
  Type pop(const Type& wanted);
  Type pop_reference();
  void pop_all(std::string_view letters);
  Type pop_array(char element);

  void load_local(const Instruction& instruction);
  void store_local(const Instruction& instruction);
  void access_element(Op op);
  void shuffle(Op op);
  void load_constant(const Instruction& instruction);
  void leave(Op op);
  void access_field(const Instruction& instruction);
  void invoke(const Instruction& instruction);
  void construct(std::string_view owner);
  void create(const Instruction& instruction);
  void check_protected_use(std::string_view owner, const MemberRef& member, const Type& receiver) const;
  void replace_everywhere(Type old_type, const Type& new_type);

  Hierarchy& hierarchy_;
  const Method& method_;
  const Code& code_;
  const ClassFile& file_;
  State& state_;
};

}  // namespace cojvm::vm::verifier
