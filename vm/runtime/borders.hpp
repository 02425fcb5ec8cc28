#pragma once

// The collector knows exactly which references a Java frame still needs. Only the stretches of the VM's own frames are
// scanned conservatively: each runs from the stack's edge, or from where it called Java, up to the next Java frame.
//
// Such a stretch also takes in what Java left behind: dead values in the registers that it saves, and in the gaps of
// its frames. That is always safe, and harmless in a short call. A call that may collect or block uses `leave_java`.

#include <span>

#include "vm/runtime/java_thread.hpp"

namespace cojvm::vm {

/// Marks an end of a stretch, among the thread's Frames. Stack walks do not show it.
class Border : public Frame {
 public:
  enum class Kind : std::uint8_t {
    /// The VM's frames lie above it, with all their registers.
    into_java,
    /// What lies between it and the next Frame holds no live reference but `held`.
    out_of_java,
  };

  /// What the Java frame just inside it stands for.
  enum class Role : std::uint8_t {
    callee,
    /// It goes on for an activation that has left a loop for better code.
    replacement,
    /// It goes on for an activation of another node. The border is an Arrival.
    guest,
    /// It is the outermost that a continuation has on the stack. The border is a Mount.
    continuation,
  };

  Border(JavaThread& thread, Kind kind, std::span<const Value> held = {}, Role role = Role::callee)
      : Frame{thread.top_frame, nullptr, {nullptr}}, kind(kind), role(role), held(held), thread_(thread) {
    thread.top_frame = this;
  }
  ~Border() { thread_.top_frame = caller; }
  Border(const Border&) = delete;
  Border& operator=(const Border&) = delete;

  /// Null unless the frame is a Border with that role.
  static Border* at(const Frame* frame, Role role) {
    if (frame == nullptr || frame->method != nullptr || frame->site != nullptr) return nullptr;
    auto* border = static_cast<Border*>(const_cast<Frame*>(frame));
    return border->role == role ? border : nullptr;
  }

  const Kind kind;
  const Role role;
  const std::span<const Value> held;

 private:
  JavaThread& thread_;
};

/// Where a thread has come to this node.
class Arrival : public Border {
 public:
  Arrival(JavaThread& thread, std::span<const CodeSite> callers)
      : Border(thread, Kind::into_java, {}, Role::guest), callers(callers) {}

  /// All the thread's outer activations, innermost first, on whichever nodes they wait.
  const std::span<const CodeSite> callers;
};

/// Where a continuation runs.
class Mount : public Border {
 public:
  Mount(JavaThread& thread, Object* frozen, bool hides_callers)
      : Border(thread, Kind::into_java, {}, Role::continuation), frozen(frozen), hides_callers(hides_callers) {}

  /// Its outer activations, which come back one at a time; see frozen_frames.hpp. Null if there are none.
  Object* frozen;
  /// A virtual thread's stack ends here.
  const bool hides_callers;
};

/// See the template.
Value leave_java(JavaThread& thread, std::span<const Value> held, Value (*body)(void*), void* closure) noexcept;

/// Runs `body`, which returns a Value, on a clean stack and with clean registers. The caller must be the method of the
/// thread's top Frame, or act for it. What `body` captures is no root, unless it is in `held`.
template <typename Body>
Value leave_java(JavaThread& thread, std::span<const Value> held, Body body) noexcept {
  return leave_java(thread, held, [](void* closure) { return (*static_cast<Body*>(closure))(); }, &body);
}

/// For a builtin or a native method that may block for long, collect, or call Java.
template <Entry Run>
Value lengthy(JavaThread& thread, Method& method, const Value* arguments) noexcept {
  return leave_java(thread, {arguments, method.argument_slots}, [&] { return Run(thread, method, arguments); });
}

/// As Thread::poll_slow, for the method of the top Frame.
void poll_from_java(JavaThread& thread) noexcept;

}  // namespace cojvm::vm
