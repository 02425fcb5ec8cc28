#include "vm/jni/native_call.hpp"

#include "dsm/patience.hpp"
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

// The System V ABI passes the first integers in six registers, the first floating-point values in eight others, and
// all the rest in words on the stack, which the caller takes back. So one call that fills all three suits any function.
constexpr unsigned kIntegerRegisters = 6, kRealRegisters = 8, kRegisters = kIntegerRegisters + kRealRegisters;
constexpr unsigned kUsualStackWords = 8, kMostStackWords = 255;

/// The two registers in which a result may come.
struct Result {
  std::uint64_t integer;
  double real;
};

struct Binding {
  Binding(const Method& method, void* code) : function(code) {
    std::uint16_t slot = method.is_static() ? 0 : 1;
    std::uint16_t integers = 2;  // The JNIEnv and the receiver come first.
    std::uint16_t reals = 0;
    const Signature signature(method.descriptor);
    for (const std::string_view parameter : signature.parameters) {
      const BasicType type = basic_type_of(parameter);
      const bool is_real = type == BasicType::float_ || type == BasicType::double_;
      const std::uint16_t word = is_real && reals < kRealRegisters          ? kIntegerRegisters + reals++
                                 : !is_real && integers < kIntegerRegisters ? integers++
                                                                            : kRegisters + stack_words++;
      moves.push_back({std::exchange(slot, slot + slots_of(type)), word});
    }
  }

  Result call(JniState* env, Object* receiver, const Value* arguments) const {
    return stack_words <= kUsualStackWords ? call_with<kUsualStackWords>(env, receiver, arguments)
                                           : call_with<kMostStackWords>(env, receiver, arguments);
  }

  template <unsigned kStackWords>
  [[gnu::noinline]] Result call_with(JniState* env, Object* receiver, const Value* arguments) const {
    std::array<Value, kRegisters> words{Value::of(env), Value::of(receiver)};
    std::array<Value, kStackWords> stack{};
    for (const Move& move : moves) {
      (move.word < kRegisters ? words[move.word] : stack[move.word - kRegisters]) = arguments[move.slot];
    }
    using Function = Result(Value, Value, Value, Value, Value, Value, double, double, double, double, double, double,
                            double, double, decltype(stack));
    const auto real = [&](unsigned index) { return std::bit_cast<double>(words[kIntegerRegisters + index]); };
    return reinterpret_cast<Function*>(function)(words[0], words[1], words[2], words[3], words[4], words[5], real(0),
                                                 real(1), real(2), real(3), real(4), real(5), real(6), real(7), stack);
  }

  struct Move {
    std::uint16_t slot;
    std::uint16_t word;
  };

  void* function;
  std::vector<Move> moves;
  std::uint16_t stack_words = 0;
};

/// The bits above a narrow result mean nothing.
Value value_of(const Result& result, BasicType type) {
  if (type == BasicType::float_ || type == BasicType::double_) return Value::of(result.real);
  if (type == BasicType::reference) return Value::of(resolve_reference(result.integer));
  if (type == BasicType::boolean) return Value::of(static_cast<std::uint8_t>(result.integer) != 0);
  return type == BasicType::void_ ? Value{} : load_value(&result.integer, type);
}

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

  jdk::restore_mapped_pages();
  dsm::end_patience();
  env->thread.native_holds.locals.open_frame(LocalReferences::Opener::native_call);
  const Result returned = thread.blocked([&] { return binding.call(env, receiver, arguments); });
  const Value result = thread.pending_exception == nullptr ? value_of(returned, method.result_type) : Value{};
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
  // A pure function of numbers is soon done, and has no use for its JNIEnv.
  const auto* binding = static_cast<Binding*>(method.native_code.load(std::memory_order_acquire));
  if (method.is_pure && binding != nullptr)
    return value_of(binding->call(nullptr, nullptr, arguments), method.result_type);
  return lengthy<call_near_library>(thread, method, arguments);
}

// An earlier binding is never freed: a call may be using it.
void bind_native(Method& method, void* function) {
  method.native_code = function == nullptr ? nullptr : new Binding(method, function);
}

}  // namespace cojvm::vm
