#include "vm/jdk/references.hpp"

#include "vm/jdk/builtins.hpp"

namespace cojvm::vm::jdk {
namespace {

const KnownClass kReference("java/lang/ref/Reference");
const KnownField<Object*> kReferent(kReference, "referent", "Ljava/lang/Object;");
const KnownField<Object*> kDiscovered(kReference, "discovered", "Ljava/lang/ref/Reference;");
const KnownClass kWeakReference("java/lang/ref/WeakReference");
const KnownField<Object*> kQueue(kReference, "queue", "Ljava/lang/ref/ReferenceQueue;");
const KnownClass kReferenceQueue("java/lang/ref/ReferenceQueue");
const KnownField<Object*> kNoQueue(kReferenceQueue, "NULL", "Ljava/lang/ref/ReferenceQueue;", kUntil21);
const KnownField<Object*> kNullQueue(kReferenceQueue, "NULL_QUEUE", "Ljava/lang/ref/ReferenceQueue;", kSince25);
const KnownClass kFinalizer("java/lang/ref/Finalizer");
const KnownMethod kRegisterFinalizer(kFinalizer, "register", "(Ljava/lang/Object;)V");

/// Counts wake-ups, so that the handler can wait without a lock that the collector would need.
std::atomic<std::uint32_t> wake_ups{0};

void wait_for_pending(JavaThread& thread) {
  for (;;) {
    const std::uint32_t seen = wake_ups;
    if (the_vm.heap->has_cleared_references()) return;
    thread.blocked([&] { wake_ups.wait(seen); });
  }
}

Object* take_pending(JavaThread& /*thread*/) {
  const auto link = [](Object* reference, Object* next) { kDiscovered(reference) = next; };
  Object* head = nullptr;
  for (Object* reference : the_vm.heap->take_cleared_references()) link(reference, std::exchange(head, reference));
  return head;
}

void clear(Object* reference) { kReferent(reference) = nullptr; }
bool refers_to(Object* reference, Object* object) { return kReferent(reference) == object; }

const Builtins kReferenceBuiltins(
    "java/lang/ref/Reference",
    {
        {"waitForReferencePendingList()V", lengthy<central<wait_for_pending>>},
        {"getAndClearReferencePendingList()Ljava/lang/ref/Reference;", central<take_pending>},
        {"hasReferencePendingList()Z", central<[] { return the_vm.heap->has_cleared_references(); }>},
        {"refersTo0(Ljava/lang/Object;)Z", local<refers_to>},
        {"clear0()V", local<clear>},
        // A call that no compiler can see through keeps its argument alive.
        {"reachabilityFence(Ljava/lang/Object;)V", nothing},
    });
const Builtins kFinalizerBuiltins(kFinalizer.name(), kSince21,
                                  {{"isFinalizationEnabled()Z", local<[] { return true; }>},
                                   {"reportComplete(Ljava/lang/Object;)V", nothing}});
const Builtins kNewerPhantomBuiltins("java/lang/ref/PhantomReference", kSince25, {{"clear0()V", local<clear>}});
const Builtins kPhantomBuiltins("java/lang/ref/PhantomReference",
                                {{"refersTo0(Ljava/lang/Object;)Z", local<refers_to>}});

}  // namespace

void register_finalizer(JavaThread& thread, Object* object) { kRegisterFinalizer(thread, object); }

void wake_reference_handler() {
  ++wake_ups;
  wake_ups.notify_all();
}

// Without the constructor, which a proxy would have to send back to its principal.
Object* new_weak_reference(JavaThread& thread, Object* referent) {
  initialize(thread, *kReferenceQueue);
  Object* reference = kWeakReference.allocate(thread);
  kReferent(reference) = referent;
  kQueue(reference) = runs(kUntil21) ? kNoQueue() : kNullQueue();
  return reference;
}

Object* referent_of(Object* reference) { return kReferent(reference); }

}  // namespace cojvm::vm::jdk
