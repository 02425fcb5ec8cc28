#include "vm/runtime/verifier/verifier.hpp"

#include "vm/runtime/classes/linker.hpp"
#include "vm/runtime/classes/registry.hpp"
#include "vm/runtime/exceptions.hpp"
#include "vm/runtime/verifier/method_flow.hpp"

namespace cojvm::vm {
namespace {

/// The version that introduced stack maps, and still allows a class to do without.
constexpr unsigned kStackMapVersion = 50;

void verify_method(verifier::Hierarchy& hierarchy, const Method& method) {
  const verifier::MethodBody body(hierarchy, method);
  const unsigned version = method.owner->file->major_version;
  if (version < kStackMapVersion) return infer_types(body);
  try {
    check_types(body);
  } catch (const std::runtime_error&) {
    if (version > kStackMapVersion) throw;
    infer_types(body);
  }
}

/// A call through a supertype must mean the same classes as the method that it reaches.
void constrain_overrides(JavaThread& thread, Class& klass) {
  for (std::size_t slot = 0; klass.super != nullptr && slot < klass.super->virtual_methods.size(); ++slot) {
    if (klass.vtable[slot]->owner == &klass) constrain_loaders(thread, klass.loader, *klass.super->vtable[slot]);
  }
  for (const InterfaceTable& table : klass.interface_tables) {
    for (Method& declared : table.interface->methods) {
      const bool is_selectable = !klass.is_interface() && declared.is_overridable();
      if (const Method* selected = is_selectable ? find_selected_method(klass, declared) : nullptr) {
        constrain_loaders(thread, selected->owner->loader, declared);
      }
    }
  }
}

}  // namespace

void verify(JavaThread& thread, Class& klass) {
  if (klass.is_jdk || klass.verified.load(std::memory_order_acquire)) return;
  if (klass.super != nullptr) verify(thread, *klass.super);
  for (Class* interface : klass.interfaces) verify(thread, *interface);
  verifier::Hierarchy hierarchy(thread, klass);
  for (const Method& method : klass.methods) {
    try {
      if (method.info->code) verify_method(hierarchy, method);
    } catch (const std::runtime_error& error) {  // Rejected, or MalformedClass for a bad operand.
      throw_new(thread, Exception::verify_error, "{}\nException Details:\n  Location:\n    {}.{}{}", error.what(),
                klass.name, method.name, method.descriptor);
    }
  }
  constrain_overrides(thread, klass);
  klass.verified.store(true, std::memory_order_release);
}

}  // namespace cojvm::vm
