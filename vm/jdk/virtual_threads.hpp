#pragma once

#include <optional>

#include "vm/jdk/known.hpp"

// Virtual threads are the library's own, on the interpreter's continuations. Their scheduler is ours, in
// java/cojvm/runtime, since each node needs its own queue, timers and carriers.
namespace cojvm::vm::jdk {

inline const KnownClass kVirtualThread("java/lang/VirtualThread", kSince21);
/// It is volatile, and null unless the thread is mounted.
inline const KnownField<Object*> kCarrierOf(kVirtualThread, "carrierThread", "Ljava/lang/Thread;");
inline const KnownClass kContinuation("jdk/internal/vm/Continuation", kSince21);
/// Null while the continuation runs.
inline const KnownField<Object*> kFrozenFrames(kContinuation, "vm.frames", "Ljava/lang/Object;");
/// In a platform thread's object, so that it follows the thread from node to node.
inline const KnownField<Object*> kScopedValueCache(kThread, "vm.scopedValues", "[Ljava/lang/Object;");
inline const KnownClass kCarrierThread("cojvm/runtime/Carrier");

/// These three take any Thread, and load no class.
bool is_virtual(Object* thread_object);
bool is_carrier(Object* thread_object);
/// Where one of the scheduler's threads has to run.
std::optional<NodeId> node_of_scheduler_thread(Object* thread_object);

/// It may be null.
void set_virtual_thread(JavaThread& thread, Object* mounted);

}  // namespace cojvm::vm::jdk
