#pragma once

#include <ctime>
#include <functional>
#include <memory>
#include <string>

#include "heap/heap.hpp"
#include "vm/model/class.hpp"
#include "vm/runtime/wait_tallies.hpp"

namespace cojvm::vm {

/// What a compiled Frame holds during one call.
struct Safepoint {
  /// Of the words that follow the Frame, those with live references.
  std::vector<std::uint32_t> live_slots;
  /// The objects that the code has built in.
  const std::vector<Object*>& constants;
};

/// A place in compiled code: a bytecode of a method, and the calls through which it was inlined.
struct CodeSite {
  Method* method;
  std::uint32_t bci;
  const CodeSite* inlined_at;  ///< Null in the outermost method.
  /// Null if the Frame is not the code's own, but that of a function of the VM which it has called.
  const Safepoint* safepoint = nullptr;
};

/// One activation, on the native stack. It must be linked and current whenever it calls anything that can throw or
/// walk the stack; code that does neither needs none.
struct Frame {
  Frame* caller;
  Method* method;  ///< Null in compiled code, and in a Border.
  union {
    const Cell* pc;        ///< Interpreted; null in a native method.
    const CodeSite* site;  ///< Compiled; null in a Border.
  };
};

/// Unique in the cluster; it tells the thread's node. Thread.eetop holds it.
enum class ThreadId : std::uint64_t {};

constexpr NodeId node_of(ThreadId id) { return NodeId{static_cast<std::uint16_t>(raw(id) >> 48)}; }

struct JniState;
class Mailbox;

/// A thread that runs Java code or the VM's own. The VM's part of the stack is scanned conservatively, so a reference
/// is safe in a local variable, but not if it is only in memory from `new`.
class JavaThread : public heap::Mutator {
 public:
  JavaThread();
  ~JavaThread() override;

  static JavaThread* current();

  Frame* top_frame = nullptr;
  Object* pending_exception = nullptr;
  /// A method whose native frame lies below this address throws StackOverflowError.
  std::uintptr_t stack_limit = 0;
  Object* thread_object = nullptr;  ///< The java.lang.Thread; null in the VM's own threads.

  ThreadId id;
  /// In a proxy: the thread on another node whose calls it serves. Java code goes back to that thread.
  ThreadId principal{};
  /// Thread.threadStatus while alive. It is kept here so that blocking dirties no page.
  std::atomic<std::int32_t> status{0};
  std::atomic<Object*> awaited_monitor{nullptr};
  WaitTallies tallies;
  clockid_t cpu_clock{};
  std::uintptr_t stack_floor = 0;  ///< The lowest usable stack address.
  std::unique_ptr<JniState> jni;
  std::shared_ptr<Mailbox> mailbox;

  bool is_proxy() const { return principal != ThreadId{}; }

 private:
  void visit_stack(threads::Words stack, const threads::WordVisitor& visit) const override;
};

/// Visits the node's threads while none can start or end. `visit` must not reach a safepoint.
void for_each_thread(const std::function<void(JavaThread&)>& visit);
/// The same for one thread of this node; nothing happens if it has ended.
void with_thread(ThreadId id, const std::function<void(JavaThread&)>& visit);

/// Runs `body` on a new detached thread. Like every JavaThread it must poll, or wait inside `blocked`. False if the
/// system has no thread to give.
[[nodiscard]] bool try_start_vm_thread(std::string name, std::function<void(JavaThread&)> body,
                                       std::size_t java_stack_bytes = 0);
/// The same at the node's start, for a thread that it cannot do without. Throws std::system_error.
void start_vm_thread(std::string name, std::function<void(JavaThread&)> body);

}  // namespace cojvm::vm
