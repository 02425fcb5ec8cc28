// Class initialisation, as in JVMS 5.5. The state lives in the mirror, so that it is one for the cluster.

#include <algorithm>

#include "vm/runtime/classes/early_initialization.hpp"
#include "vm/runtime/classes/linker.hpp"
#include "vm/runtime/cluster/calls.hpp"
#include "vm/runtime/invoke.hpp"
#include "vm/runtime/synchronization.hpp"
#include "vm/runtime/thread_status.hpp"
#include "vm/runtime/verifier/verifier.hpp"

namespace cojvm::vm {
namespace {

// Any other state is the id of the thread that is initialising.
constexpr std::uint64_t kUntouched = 0;
constexpr std::uint64_t kDone = ~std::uint64_t{0};
constexpr std::uint64_t kFailed = kDone - 1;

/// Waits for any other thread's attempt to end. Returns kUntouched if the work has fallen to this thread.
std::uint64_t claim(JavaThread& thread, Class& klass) {
  std::uint64_t& state = head_of_mirror(klass.mirror).init_state;
  const auto is_settled = [&](std::uint64_t seen) {
    return seen == kDone || seen == kFailed || seen == raw(thread.id);
  };
  if (const std::uint64_t seen = load_volatile(thread, state); is_settled(seen)) return seen;
  Object* lock = head_of_mirror(klass.mirror).init_lock;
  const ScopedMonitor locked(thread, lock);
  for (;;) {
    const std::uint64_t seen = compare_and_exchange(thread, state, kUntouched, raw(thread.id));
    if (seen == kUntouched || is_settled(seen)) return seen;
    thread.clear_interrupt();                                                 // Thread.interrupted keeps the fact.
    const ScopedStatus status(thread, ThreadStatus::runnable, klass.mirror);  // As in the stock VM.
    the_vm.monitors->wait(thread, lock, std::nullopt);
  }
}

void settle(JavaThread& thread, Class& klass, std::uint64_t outcome) {
  Object* lock = head_of_mirror(klass.mirror).init_lock;
  const ScopedMonitor locked(thread, lock);
  store_volatile(thread, head_of_mirror(klass.mirror).init_state, outcome);
  the_vm.monitors->notify_all(thread, lock);
}

void set_constant_values(JavaThread& thread, Class& klass) {
  for (const Field& field : klass.fields) {
    const auto constant = field.is_static() ? field.info->attributes.find("ConstantValue") : std::nullopt;
    if (!constant) continue;
    Value value = link_constant(thread, klass, read_u2(constant->data()));
    if (field.type == BasicType::boolean) value.bits &= 1;
    store_value(&klass.mirror->at<char>(field.offset), field.type, value);
  }
}

using Initialize = void(JavaThread&, Class&);

void initialize_interfaces_with_bodies(JavaThread& thread, const Class& klass, Initialize* initialize) {
  const auto has_body = [](const Method& method) { return !method.has(flag::kAbstract | flag::kStatic); };
  for (Class* interface : klass.interfaces) {
    initialize_interfaces_with_bodies(thread, *interface, initialize);
    if (std::ranges::any_of(interface->methods, has_body)) initialize(thread, *interface);
  }
}

void initialize_supertypes(JavaThread& thread, const Class& klass, Initialize* initialize) {
  if (klass.is_interface()) return;
  if (klass.super != nullptr) initialize(thread, *klass.super);
  initialize_interfaces_with_bodies(thread, klass, initialize);
}

void clear_statics(Class& klass) {
  for (const Field& field : klass.fields) {
    if (field.is_static()) store_value(&klass.mirror->at<char>(field.offset), field.type, {});
  }
}

void run_initializers(JavaThread& thread, Class& klass) {
  set_constant_values(thread, klass);
  initialize_supertypes(thread, klass, initialize);
  Method* initializer = klass.declared_method("<clinit>", "()V");
  if (initializer == nullptr) return;
  try {
    invoke(thread, *initializer, nullptr);
  } catch (const Thrown&) {
    if (is_pending(thread, Exception::error)) throw;
    Object* cause = take_exception(thread);
    throw_with_cause(thread, Exception::exception_in_initializer_error, {}, cause);
  }
}

/// `if_failed` is the state in which an initialiser that throws leaves the class.
void initialize_here(JavaThread& thread, Class* klass, std::uint64_t if_failed) {
  if (thread.is_proxy()) return on_principal<&initialize_here>(thread, klass, if_failed);
  if (!klass->is_jdk && load_volatile(thread, head_of_mirror(klass->mirror).init_state) == kUntouched)
    verify(thread, *klass);
  const std::uint64_t state = claim(thread, *klass);
  if (state == kFailed)
    throw_new(thread, Exception::no_class_def_found_error, "Could not initialize class {}", klass->java_name());
  if (state == raw(thread.id)) return;
  if (state == kUntouched) {
    try {
      run_initializers(thread, *klass);
    } catch (const Thrown&) {
      if (if_failed == kUntouched) clear_statics(*klass);
      settle(thread, *klass, if_failed);
      throw;
    }
    settle(thread, *klass, kDone);
  }
  klass->initialized.store(true, std::memory_order_release);
}

}  // namespace

bool is_initialized_anywhere(JavaThread& thread, Class& klass) {
  if (!klass.initialized && load_volatile(thread, head_of_mirror(klass.mirror).init_state) == kDone)
    klass.initialized = true;
  return klass.initialized;
}

void initialize_slowly(JavaThread& thread, Class& klass) {
  if (!is_initialized_anywhere(thread, klass)) initialize_here(thread, &klass, kFailed);
}

void initialize_early(JavaThread& thread, Class& klass) {
  if (is_initialized_anywhere(thread, klass)) return;
  initialize_supertypes(thread, klass, initialize_early);
  initialize_here(thread, &klass, klass.is_jdk ? kFailed : kUntouched);
}

}  // namespace cojvm::vm
