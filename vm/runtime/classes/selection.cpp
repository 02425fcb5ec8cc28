// The errors of calls that find no method to run.

#include "vm/runtime/classes/linker.hpp"
#include "vm/runtime/exceptions.hpp"

namespace cojvm::vm {

Method& select_method(JavaThread& thread, Class& receiver, Method& resolved) {
  if (Method* selected = find_selected_method(receiver, resolved)) return *selected;
  const Class& owner = *resolved.owner;
  if (!receiver.is_subtype_of(owner)) {
    throw_new(thread, Exception::incompatible_class_change_error,
              "Class {} does not implement the requested interface {}", receiver.java_name(), owner.java_name());
  }
  const Method* declared = class_implementation(receiver, resolved);
  if (declared != nullptr && !declared->has(flag::kAbstract)) {
    throw_new(thread, Exception::illegal_access_error, "'{}'",
              declared->readable_signature(declared->owner->java_name()));
  }
  if (const std::vector<Method*> defaults = default_methods(receiver, resolved);
      declared == nullptr && defaults.size() > 1) {
    throw_new(thread, Exception::incompatible_class_change_error, "Conflicting default methods: {0}.{2} {1}.{2}",
              defaults[0]->owner->name, defaults[1]->owner->name, resolved.name);
  }
  throw_new(
      thread, Exception::abstract_method_error,
      "Receiver class {} does not define or inherit an implementation of the resolved method 'abstract {}' of {} {}.",
      receiver.java_name(), resolved.readable_signature(), owner.is_interface() ? "interface" : "abstract class",
      owner.java_name());
}

Value call_abstract(JavaThread& thread, Method& method, const Value* /*arguments*/) noexcept {
  raise(thread, Exception::abstract_method_error,
        fmt::format("'{}'", method.readable_signature(method.owner->java_name())));
  return {};
}

}  // namespace cojvm::vm
