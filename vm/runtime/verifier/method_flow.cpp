#include "vm/runtime/verifier/method_flow.hpp"
#include "vm/classfile/spec_names.hpp"

#include <algorithm>

namespace cojvm::vm::verifier {

MethodBody::MethodBody(Hierarchy& class_hierarchy, const Method& checked_method)
    : hierarchy(class_hierarchy), method(checked_method), code(*method.info->code) {
  for (std::uint32_t bci = 0; bci < code.bytecode.size(); bci = instructions.back().next()) {
    instructions.push_back(decode_instruction(code.bytecode, bci));
  }
  for (const Instruction& instruction : instructions) {
    for (const std::uint32_t target : jump_targets(code.bytecode, instruction)) at(target);
  }
  for (const ExceptionHandler& handler : code.handlers) {
    at(handler.start);
    at(handler.handler);
    if (handler.end < code.bytecode.size()) at(handler.end);
    require(hierarchy.is_assignable(state_in_handler({}, handler).stack[0], Type::named(spec::kThrowable)),
            "Catch type is not a subclass of Throwable");
    require(code.max_stack > 0, "Operand stack overflow");
  }
  if (!method.is_static())
    parameters.push_back(method.name == "<init>" ? Type{Type::uninitialized_this}
                                                 : Type::named(method.owner->file->name));
  for (const std::string_view parameter : Signature(method.descriptor).parameters) {
    if (parameters.emplace_back(Type::of(parameter)).is_wide()) parameters.push_back({Type::second_half});
  }
}

const Instruction& MethodBody::at(std::uint32_t bci) const {
  require(bci < code.bytecode.size(), "Control flow falls through code end");
  const auto found = std::ranges::lower_bound(instructions, bci, {}, &Instruction::bci);
  require(found != instructions.end() && found->bci == bci, "Illegal target of jump or branch");
  return *found;
}

State MethodBody::state_in_handler(const State& state, const ExceptionHandler& handler) const {
  const std::string_view caught =
      handler.catch_type == 0 ? spec::kThrowable : method.owner->pool().class_name(handler.catch_type);
  return {state.locals, {Type::named(caught)}, state.this_is_uninitialized};
}

State MethodBody::state_with(std::vector<Type> locals) const {
  require(locals.size() <= code.max_locals, "StackMapTable error: too many locals");
  locals.resize(code.max_locals);
  const bool this_is_uninitialized = std::ranges::count(locals, Type::uninitialized_this, &Type::kind) != 0;
  return {std::move(locals), {}, this_is_uninitialized};
}

}  // namespace cojvm::vm::verifier
