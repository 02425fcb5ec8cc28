#include "vm/jdk/trips.hpp"

#include "base/counters.hpp"
#include "vm/jdk/builtins.hpp"
#include "vm/jdk/threads.hpp"
#include "vm/jdk/virtual_threads.hpp"
#include "vm/runtime/stack_walk.hpp"
#include "vm/runtime/synchronization.hpp"

namespace cojvm::vm::jdk {
namespace {

base::Counter trips_hosted("trips_hosted");

const KnownClass kRunnable("java/lang/Runnable");
const KnownMethod kRun(kRunnable, "run", "()V");
const KnownField<std::uint8_t> kInterrupted(kThread, "interrupted", "Z");
const KnownField<Object*> kInterruptLock(kThread, "interruptLock", "Ljava/lang/Object;", kSince21);
const KnownField<Object*> kRunningContinuation(kThread, "cont", "Ljdk/internal/vm/Continuation;", kSince21);
const KnownField<Object*> kOwnContinuation(kVirtualThread, "cont", "Ljdk/internal/vm/Continuation;");

const KnownField<Object*> kGuest(kCarrierThread, "guest", "Ljava/lang/Thread;");
const KnownClass kAbsentCarrier("cojvm/runtime/Trip$AbsentCarrier");
const KnownClass kTrip("cojvm/runtime/Trip");
const KnownField<Object*> kTheAbsentCarrier(kTrip, "ABSENT_CARRIER", "Ljava/lang/Thread;");
const KnownField<Object*> kTraveller(kTrip, "thread", "Ljava/lang/Thread;");
const KnownField<Object*> kFrames(kTrip, "frames", "Ljava/lang/Object;");
const KnownField<Object*> kCarrierFrames(kTrip, "carrierFrames", "Ljava/lang/Object;");
const KnownField<PackedLocation> kTask(kTrip, "task", "J");
const KnownField<std::uint64_t> kNumber(kTrip, "number", "J");
const KnownField<Object*> kReference(kTrip, "reference", "Ljava/lang/Object;");
const KnownField<Object*> kThrown(kTrip, "thrown", "Ljava/lang/Throwable;");

/// While a carrier runs a virtual thread that may leave, or is its guest.
struct Journey {
  explicit Journey(Object* trip) : trip(trip) { current = this; }
  ~Journey() { current = nullptr; }
  Journey(const Journey&) = delete;
  Journey& operator=(const Journey&) = delete;

  static inline constinit thread_local Journey* current = nullptr;
  Object* const trip;
  /// The virtual thread's, while that runs.
  Leg* leg = nullptr;
};

Object* take(ReferenceSlot& slot) {
  Object* const object = slot;
  if (object != nullptr) slot = nullptr;
  return object;
}

void pack(JavaThread& thread, Object* trip, const Leg& leg) {
  kFrames(trip) = leg.frozen;
  kThrown(trip) = take_exception(thread);
  kNumber(trip) = leg.is_result_reference ? 0 : leg.result.bits;
  if (leg.is_result_reference) kReference(trip) = leg.result.object();
}

/// The activations of a batch then share their pages, and with nothing that stays in use here.
void copy_frames(JavaThread& thread, Object* trip) {
  guarded([&] {
    Object* copy = clone_object(thread, kFrames(trip));
    Object* words = clone_object(thread, FrozenFrames(copy).words());
    FrozenFrames(copy).words() = words;
    kFrames(trip) = copy;
  });
  take_exception(thread);
}

// These two do what the library's methods do. Those could fail, for lack of stack.
void mount(JavaThread& thread, Object* virtual_thread) {
  Object* const carrier = thread.thread_object;
  store_volatile(thread, kCarrierOf(virtual_thread), carrier);
  if (load_volatile(thread, kInterrupted(virtual_thread)) != 0) store_volatile(thread, kInterrupted(carrier), 1);
  kRunningContinuation(carrier) = kOwnContinuation(virtual_thread);
  set_virtual_thread(thread, virtual_thread);
}

void unmount(JavaThread& thread) {
  Object* const carrier = thread.thread_object;
  {
    const ScopedMonitor no_interrupt(thread, kInterruptLock(thread.virtual_thread));
    store_volatile(thread, kCarrierOf(thread.virtual_thread), kTheAbsentCarrier());
  }
  store_volatile(thread, kInterrupted(carrier), 0);
  kRunningContinuation(carrier) = nullptr;
  kScopedValueCache(carrier) = nullptr;
  set_virtual_thread(thread, nullptr);
}

void dismiss_guest(JavaThread& thread) {
  store_volatile(thread, kGuest(thread.thread_object), nullptr);
  set_virtual_thread(thread, nullptr);
}

/// Trip.begin.
bool begin(JavaThread& thread, Object* trip, Object* task) {
  const Journey journey(trip);
  Leg carriers;
  const Value receiver = Value::of(task);
  run_continuation(thread, carriers, &select_method(thread, class_of(task), *kRun), &receiver, false);
  if (carriers.frozen == nullptr) return false;
  kCarrierFrames(trip) = carriers.frozen;
  kTraveller(trip) = thread.virtual_thread;
  unmount(thread);
  copy_frames(thread, trip);
  return true;
}

/// Trip.resume.
bool resume(JavaThread& thread, Object* trip, bool is_guest) {
  Object* const traveller = kTraveller(trip);
  const PackedLocation task = std::exchange(kTask(trip), {});
  Method* const first = task.owner != ClassId{} ? &task.method() : nullptr;
  Leg leg{.frozen = take(kFrames(trip)), .result = {kNumber(trip)}};
  if (Object* reference = take(kReference(trip))) leg = {leg.frozen, Value::of(reference), true};
  Journey journey(trip);
  if (is_guest) {
    trips_hosted.add();
    journey.leg = &leg;
    leg.stop = Leg::Stop::before_library;
    store_volatile(thread, kGuest(thread.thread_object), traveller);
    set_virtual_thread(thread, thread.thread_object);
  } else {
    mount(thread, traveller);
  }
  const Value receiver = leg.result;
  thread.pending_exception = take(kThrown(trip));
  run_continuation(thread, leg, first, &receiver, true);
  if (leg.has_stopped) {
    pack(thread, trip, leg);
    dismiss_guest(thread);
    return true;
  }
  kFrozenFrames(kOwnContinuation(traveller)) = leg.frozen;
  Leg carriers{.frozen = take(kCarrierFrames(trip))};
  run_continuation(thread, carriers, nullptr, nullptr, false);
  return false;
}

const Builtins kBuiltins(kTrip.name(), {{"begin(Ljava/lang/Runnable;)Z", local<begin>}, {"resume(Z)Z", local<resume>}});

}  // namespace

bool run_or_leave(JavaThread& thread, Leg& leg, Method* first, const Value* arguments) noexcept {
  Journey* const journey = Journey::current;
  const bool may_leave = journey != nullptr && journey->leg == nullptr && pinning_of(thread) == Pinning::none;
  if (may_leave) {
    journey->leg = &leg;
    leg.stop = Leg::Stop::before_program;
  }
  run_continuation(thread, leg, first, arguments, true);
  if (may_leave) journey->leg = nullptr;
  if (!leg.has_stopped) return false;
  pack(thread, journey->trip, leg);
  thread.pending_exception = reinterpret_cast<Object*>(kYielding);
  return true;
}

bool leaves_before_task(JavaThread& thread, Method& task, const Value* arguments) noexcept {
  const Journey* journey = Journey::current;
  if (journey == nullptr || journey->leg == nullptr || journey->leg->stop != Leg::Stop::before_program) return false;
  if (task.owner->is_jdk || task.argument_slots != 1 || !begin_stop(thread, *journey->leg)) return false;
  kTask(journey->trip) = PackedLocation::of(task);
  kReference(journey->trip) = arguments[0].object();
  return true;
}

Value ask_identity_on_trip(JavaThread& thread) noexcept {
  Leg& leg = *Journey::current->leg;
  const Value identity = Value::of(kTraveller(Journey::current->trip));
  if (begin_stop(thread, leg)) {
    leg.result = identity;
    leg.is_result_reference = true;
  } else {
    mount_guest(thread);
  }
  return identity;
}

void mount_guest(JavaThread& thread) noexcept {
  Journey::current->leg->stop = Leg::Stop::never;
  dismiss_guest(thread);
  mount(thread, kTraveller(Journey::current->trip));
}

bool is_absent_carrier(Object* thread_object) { return kAbsentCarrier.is(class_of(thread_object)); }

Object* host_of(JavaThread& thread, Object* virtual_thread) {
  Object* const threads = on_first_node<&all_threads>(thread);
  const auto is_host = [&](Object* one) {
    return is_carrier(one) && load_volatile(thread, kGuest(one)) == virtual_thread;
  };
  const auto found = std::ranges::find_if(references_in(threads), is_host);
  return found != references_in(threads).end() ? static_cast<Object*>(*found) : nullptr;
}

}  // namespace cojvm::vm::jdk
