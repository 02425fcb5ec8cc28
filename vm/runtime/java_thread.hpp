#pragma once

#include <ctime>
#include <functional>
#include <memory>
#include <string>

#include "base/activity.hpp"
#include "heap/heap.hpp"
#include "vm/runtime/classes/class_table.hpp"
#include "vm/runtime/frames.hpp"
#include "vm/runtime/itinerary.hpp"
#include "vm/runtime/local_references.hpp"
#include "vm/runtime/wait_tallies.hpp"

namespace cojvm::vm {

/// Unique in the cluster. It tells the node on which the thread starts and ends. Thread.eetop holds it.
enum class ThreadId : std::uint64_t {};

/// No thread has the serial number zero.
constexpr ThreadId thread_id_on(NodeId birthplace, std::uint64_t serial) {
  return ThreadId{std::uint64_t{raw(birthplace)} << 48 | serial};
}
constexpr NodeId birthplace_of(ThreadId id) { return NodeId{static_cast<std::uint16_t>(raw(id) >> 48)}; }

/// The values of Thread.threadStatus, which are JVMTI's bits.
enum class ThreadStatus : std::int32_t {
  unstarted = 0,
  terminated = 0x2,
  runnable = 0x5,
  sleeping = 0xE1,
  waiting = 0x191,
  waiting_timed = 0x1A1,
  parked = 0x291,
  parked_timed = 0x2A1,
  blocked = 0x401,
};

struct JniState;
class Mailbox;

/// The part of a thread that belongs to its node: the operating system's thread, with its stack, its allocation
/// buffers, its poll word and its access in flight.
class Carrier : public heap::Mutator {
 public:
  /// A method whose native frame lies below this address throws StackOverflowError.
  std::uintptr_t stack_limit = 0;
  std::uintptr_t stack_floor = 0;  ///< The lowest usable stack address.
  /// The owner's bits in the lock word of a monitor that this thread holds, for compiled code.
  std::uint32_t lock_owner = 0;
  clockid_t cpu_clock{};
  /// Counted only if threads move.
  base::Overheads overheads;
  /// Null until native code needs it.
  std::shared_ptr<JniState> jni;
  /// The one that is mounted; the thread does not move meanwhile.
  Object* virtual_thread = nullptr;
  /// Of the activations that a yield has taken off the stack so far; see continuations.hpp.
  std::vector<Object*> yielded_references;

 protected:
  /// For the calling thread.
  Carrier();
};

/// What native code holds on a thread's behalf.
struct NativeHolds {
  LocalReferences locals;
  /// One entry for each time that it has entered a monitor and not exited. They are retained.
  std::vector<Object*> monitors;
};

/// The part of a thread that the program sees: its activations, its identity, and what it holds or waits for.
struct Task {
  Frame* top_frame = nullptr;
  Object* pending_exception = nullptr;
  Object* thread_object = nullptr;  ///< The java.lang.Thread; null in the VM's own threads.

  ThreadId id{};
  Itinerary itinerary{birthplace_of(id)};
  std::shared_ptr<Mailbox> mailbox;

  /// It is kept here so that blocking dirties no page.
  std::atomic<ThreadStatus> status{ThreadStatus::runnable};
  std::atomic<Object*> awaited_monitor{nullptr};
  WaitTallies tallies;
  NativeHolds native_holds;
};

/// A thread that runs Java code or the VM's own, on one node: it has one of these, with the same id, on each node that
/// it has called or moved to, and they take turns.
///
/// The VM's part of the stack is scanned conservatively, so a reference
/// is safe in a local variable, but not if it is only in memory from `new`.
class JavaThread : public Carrier, public Task {
 public:
  JavaThread();
  ~JavaThread() override;

  static JavaThread* current();

  /// Whether it serves a call for Java code that runs on another node. It sends any further Java code back there.
  bool is_proxy() const;
  /// Becomes this node's carrier of that thread.
  void assume_identity(ThreadId identity, std::shared_ptr<Mailbox> letters);
  /// Excludes `with_thread`, so that a signal either comes first or sees the change.
  void set_whereabouts(NodeId node);

 private:
  void visit_stack(threads::Words stack, const threads::WordVisitor& visit) const override;
};

/// Visits the node's carriers while none can start or end. `visit` must not reach a safepoint.
void for_each_thread(const std::function<void(JavaThread&)>& visit);
/// The same for one thread's; false if it has none here, or has ended.
bool with_thread(ThreadId id, const std::function<void(JavaThread&)>& visit);

/// For the operating system's tools.
void name_own_thread(const std::string& name);

/// Runs `body` on a new detached thread. Like every JavaThread it must poll, or wait inside `blocked`. False if the
/// system has no thread to give.
[[nodiscard]] bool try_start_vm_thread(std::string name, std::function<void(JavaThread&)> body,
                                       std::size_t java_stack_bytes = 0);
/// The same at the node's start, for a thread that it cannot do without. Throws std::system_error.
void start_vm_thread(std::string name, std::function<void(JavaThread&)> body);

}  // namespace cojvm::vm
