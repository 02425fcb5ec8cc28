#pragma once

// C++ functions for the usual cases of a JDK method; see MethodTraits::shortcut. The method keeps its own code, which
// runs whenever the function declines, and so words every exception. Compiled code calls the function directly.

#include "vm/jdk/builtins.hpp"
#include "vm/runtime/vm.hpp"

namespace cojvm::vm::jdk {

inline constexpr Value kDecline{kDeclined};

/// The units from `first` on, or null unless there is an array and it has `count` of them. Its elements are as wide as
/// `Element`.
template <typename Unit, typename Element = Unit>
Unit* units_of(Object* array, std::int32_t first, std::int32_t count) {
  const bool fits = array != nullptr && (first | count) >= 0 &&
                    (std::size_t{0} + first + count) * sizeof(Unit) <= array->length * sizeof(Element);
  return fits ? array->elements<Unit>() + first : nullptr;
}

struct Shortcut {
  /// The method's name and its descriptor.
  std::string method;
  Entry entry;
  const void* function;
  Intrinsic kind;

  template <auto Function>
  static Shortcut reading(std::string method) {
    return {std::move(method), enter<Function>, reinterpret_cast<const void*>(Function), Intrinsic::reading_shortcut};
  }
  template <auto Function>
  static Shortcut writing(std::string method) {
    return {std::move(method), enter<Function>, reinterpret_cast<const void*>(Function), Intrinsic::writing_shortcut};
  }

 private:
  template <auto Function>
  static Value enter(JavaThread& thread, Method& method, const Value* arguments) noexcept {
    const Value result = local<Function>(thread, method, arguments);
    if (result.bits != kDeclined) return result;
    return (method.code != nullptr ? the_vm.bytecode_entry : the_vm.native_entry)(thread, method, arguments);
  }
};

/// Define one at namespace scope to give a boot class shortcuts.
struct Shortcuts {
  Shortcuts(std::string_view class_name, const std::vector<Shortcut>& shortcuts, Releases releases = {}) noexcept;
};

}  // namespace cojvm::vm::jdk
