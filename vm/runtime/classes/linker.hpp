#pragma once

// Resolution of the symbolic references in code. The `link_` functions may load classes and run Java code, and throw
// Thrown; they initialise no class that the reference names. The `peek_` functions only report what this node has
// already linked, and any thread may call them.

#include <optional>

#include "vm/classfile/bytecode.hpp"
#include "vm/model/member_lookup.hpp"
#include "vm/runtime/classes/class_table.hpp"

namespace cojvm::vm {

struct CallSite {
  Method* method;
  /// Whether the receiver's class selects the method to run; see `select_method`.
  bool is_virtual = false;
  /// For invokedynamic and signature-polymorphic calls: `method` is then a static adapter, and this, unless null, is
  /// passed to it as an extra last argument. It is a constant, and lives as long as the caller's class.
  Object* appendix = nullptr;
};

Class& link_class(JavaThread& thread, Class& from, std::uint16_t index);
Field& link_field(JavaThread& thread, Method& from, const Instruction& access);
CallSite link_call(JavaThread& thread, Method& from, const Instruction& invoke);
/// For ldc. A reference lives as long as the class.
Value link_constant(JavaThread& thread, Class& from, std::uint16_t index);
/// For a class that is being unloaded.
void free_links(Class& from);

Class* peek_class(const Class& from, std::uint16_t index);
Field* peek_field(const Method& from, const Instruction& access);
std::optional<CallSite> peek_call(const Method& from, const Instruction& invoke);
std::optional<Value> peek_constant(const Class& from, std::uint16_t index);

/// As find_selected_method, but throws the failure.
Method& select_method(JavaThread& thread, Class& receiver, Method& resolved);
/// The Entry of abstract methods.
Value call_abstract(JavaThread& thread, Method& method, const Value* arguments) noexcept;

Class& object_class();
Class& array_class_of(JavaThread& thread, Class& component);
Class& primitive_array_class(BasicType element);

/// Whether some node has completed the class's initialisation. A safepoint.
bool is_initialized_anywhere(JavaThread& thread, Class& klass);
void initialize_slowly(JavaThread& thread, Class& klass);
/// Returns with the class initialised, or being initialised by this thread.
inline void initialize(JavaThread& thread, Class& klass) {
  if (!klass.initialized.load(std::memory_order_acquire)) initialize_slowly(thread, klass);
}

}  // namespace cojvm::vm
