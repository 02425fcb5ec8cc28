#pragma once

// Methods of the JDK that the VM implements itself: natives, and a few that have bytecode.
//
// A builtin is a plain function or lambda. It takes the method's arguments, receiver first, and may leave out the last
// ones. A `Class&` or `Class*` parameter or result stands for a mirror. If it takes the JavaThread before them, it gets
// a Frame and may throw; if not, it must do neither.

#include <initializer_list>
#include <tuple>

#include "vm/jdk/mirrors.hpp"
#include "vm/runtime/borders.hpp"
#include "vm/runtime/cluster/calls.hpp"

namespace cojvm::vm::jdk {
namespace binding {

template <typename T>
T unpack(JavaThread& thread, Value value) {
  if constexpr (std::is_same_v<T, Class&>) {
    return class_of_mirror(non_null(thread, value.object()));
  } else if constexpr (std::is_same_v<T, Class*>) {
    return value.object() == nullptr ? nullptr : &class_of_mirror(value.object());
  } else {
    return value.as<T>();
  }
}

template <typename Call>
Value pack_result(Call call) {
  using Result = decltype(call());
  if constexpr (std::is_void_v<Result>) {
    call();
    return {};
  } else if constexpr (std::is_same_v<Result, Class*>) {
    const Class* klass = call();
    return Value::of(klass == nullptr ? nullptr : klass->mirror);
  } else {
    return Value::of(call());
  }
}

template <typename... Parameters, typename Function>
Value apply(JavaThread& thread, [[maybe_unused]] const Value* arguments, Function function) {
  std::tuple<Parameters...> unpacked{
      unpack<Parameters>(thread, *std::exchange(arguments, arguments + kSlotsOf<Parameters>))...};
  return pack_result([&] { return std::apply(function, unpacked); });
}

template <typename Result, typename... Parameters>
Value call(Result (*function)(Parameters...), JavaThread& thread, Method& /*method*/, const Value* arguments) {
  return apply<Parameters...>(thread, arguments, function);
}

template <typename Result, typename... Parameters>
Value call(Result (*function)(JavaThread&, Parameters...), JavaThread& thread, Method& method, const Value* arguments) {
  const NativeFrame frame(thread, method);
  return guarded([&] {
    return apply<Parameters...>(thread, arguments,
                                [&](Parameters... unpacked) { return function(thread, unpacked...); });
  });
}

}  // namespace binding

/// Runs on the calling thread's node.
template <auto Function>
Value local(JavaThread& thread, Method& method, const Value* arguments) noexcept {
  return binding::call(+Function, thread, method, arguments);
}

/// Runs on the first node.
template <auto Function, Synchronizes kSynchronizes = Synchronizes::both_ways>
Value central(JavaThread& thread, Method& method, const Value* arguments) noexcept {
  if (the_vm.is_first_node) return local<Function>(thread, method, arguments);
  const NativeFrame frame(thread, method);
  return guarded(
      [&] { return RemoteEntry<local<Function>>::call(thread, {kFirstNode, kSynchronizes}, method, arguments); });
}

/// For hooks that this VM has no use for, and queries whose true answer is zero, false or null.
inline Value nothing(JavaThread& /*thread*/, Method& /*method*/, const Value* /*arguments*/) noexcept { return {}; }
/// Throws UnsupportedOperationException, naming the method.
Value refused(JavaThread& thread, Method& method, const Value* arguments) noexcept;

struct Builtin {
  /// The method's name and its descriptor.
  std::string_view method;
  Entry entry;
  /// If compiled code may do the same itself.
  Intrinsic intrinsic = Intrinsic::none;
};

/// Define one at namespace scope to give a boot class builtins.
struct Builtins {
  enum class When : std::uint8_t { always, several_nodes };
  Builtins(std::string_view class_name, std::span<const Builtin> builtins, When when = When::always,
           Releases releases = {}) noexcept;
  Builtins(std::string_view class_name, Releases releases, std::initializer_list<Builtin> builtins) noexcept
      : Builtins(class_name, std::span(builtins), When::always, releases) {}
  Builtins(std::string_view class_name, std::initializer_list<Builtin> builtins, When when = When::always) noexcept
      : Builtins(class_name, std::span(builtins), when) {}
};

struct IntrinsicRow {
  /// The method's name and its descriptor.
  std::string method;
  Intrinsic intrinsic;
  RawAccess raw_access{};
};

/// Define one at namespace scope for methods that compiled code may do itself, and the interpreter runs as they are.
struct Intrinsics {
  Intrinsics(std::string_view class_name, const std::vector<IntrinsicRow>& rows) noexcept;
};

/// And the intrinsics.
void install_builtins(Class& klass);

}  // namespace cojvm::vm::jdk
