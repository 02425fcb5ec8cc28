#include "vm/jni/native_call.hpp"

#include <ffi.h>

#include "vm/jdk/mapped_faults.hpp"
#include "vm/jdk/native_lookup.hpp"
#include "vm/jni/jni_state.hpp"
#include "vm/runtime/borders.hpp"
#include "vm/runtime/classes/unloading.hpp"
#include "vm/runtime/cluster/calls.hpp"
#include "vm/runtime/invoke.hpp"
#include "vm/runtime/synchronization.hpp"

namespace cojvm::vm {
namespace {

ffi_type* ffi_type_of(BasicType type) {
  static const std::array kTypes{&ffi_type_uint8,  &ffi_type_sint8,  &ffi_type_uint16,
                                 &ffi_type_sint16, &ffi_type_sint32, &ffi_type_sint64,
                                 &ffi_type_float,  &ffi_type_double, &ffi_type_void};
  return type == BasicType::reference ? &ffi_type_pointer : kTypes[kPrimitiveLetters.find(raw(type))];
}

struct Binding {
  Binding(const Method& method, void* code) : function(code) {
    std::uint16_t slot = method.is_static() ? 0 : 1;
    for (const std::string_view parameter : Signature(method.descriptor).parameters) {
      types.push_back(ffi_type_of(basic_type_of(parameter)));
      slots.push_back(std::exchange(slot, slot + slots_of(basic_type_of(parameter))));
    }
    const ffi_status status =
        ffi_prep_cif(&interface, FFI_DEFAULT_ABI, types.size(), ffi_type_of(method.result_type), types.data());
    COJVM_CHECK(status == FFI_OK, "libffi cannot call {}", method.qualified_name());
  }

  void* function;
  std::vector<ffi_type*> types{&ffi_type_pointer, &ffi_type_pointer};  ///< The JNIEnv and the receiver come first.
  std::vector<std::uint16_t> slots;
  ffi_cif interface{};
};

class BindingsOfDeadClasses final : WeakTable {
  void forget(const Deaths& deaths) override {
    for (Class* klass : deaths.classes()) {
      for (Method& method : klass->methods) delete static_cast<Binding*>(method.native_code.exchange(nullptr));
    }
  }
} bindings_of_dead_classes;

Binding& binding_of(JavaThread& thread, Method& method) {
  if (method.native_code.load(std::memory_order_acquire) == nullptr)
    bind_native(method, jdk::find_native_function(thread, method));
  return *static_cast<Binding*>(method.native_code.load(std::memory_order_acquire));
}

Value call_here(JavaThread& thread, Method& method, const Value* arguments) {
  Binding& binding = binding_of(thread, method);
  JniState* env = &jni_state_of(thread);
  Object* receiver = method.is_static() ? method.owner->mirror : arguments[0].object();
  auto** addresses = static_cast<const void**>(alloca(binding.types.size() * sizeof(void*)));
  addresses[0] = &env;
  addresses[1] = &receiver;
  for (std::size_t index = 0; index < binding.slots.size(); ++index)
    addresses[index + 2] = &arguments[binding.slots[index]];

  jdk::restore_mapped_pages();
  env->thread.native_holds.locals.open_frame(LocalReferences::Opener::native_call);
  Value result{};  // libffi widens a narrow result to a whole register.
  thread.blocked(
      [&] { ffi_call(&binding.interface, FFI_FN(binding.function), &result, const_cast<void**>(addresses)); });
  if (thread.pending_exception != nullptr) result = {};
  if (method.result_type == BasicType::reference) result = Value::of(resolve_reference(result.bits));
  if (method.result_type == BasicType::boolean) result = Value::of(result.as<std::uint8_t>() != 0);
  env->thread.native_holds.locals.close_call();
  return result;
}

/// The frame tells FindClass which loader to use.
Value call_for_principal(JavaThread& proxy, Method& method, const Value* arguments) {
  const NativeFrame frame(proxy, method);
  return call_here(proxy, method, arguments);
}

Value call_near_library(JavaThread& thread, Method& method, const Value* arguments) noexcept {
  if (reinterpret_cast<std::uintptr_t>(__builtin_frame_address(0)) < thread.stack_limit) {
    raise_stack_overflow(thread);
    return {};
  }
  const NativeFrame frame(thread, method);
  std::optional<ScopedMonitor> locked;
  if (method.has(flag::kSynchronized))
    locked.emplace(thread, method.is_static() ? method.owner->mirror : arguments[0].object());
  return guarded([&] {
    if (the_vm.is_first_node || method.is_pure) return call_here(thread, method, arguments);
    return RemoteEntry<&call_for_principal>::call(thread, {kFirstNode}, method, arguments);
  });
}

}  // namespace

Value call_native(JavaThread& thread, Method& method, const Value* arguments) noexcept {
  return lengthy<call_near_library>(thread, method, arguments);
}

// An earlier binding is never freed: a call may be using it.
void bind_native(Method& method, void* function) {
  method.native_code = function == nullptr ? nullptr : new Binding(method, function);
}

}  // namespace cojvm::vm
