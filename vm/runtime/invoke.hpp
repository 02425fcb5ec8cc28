#pragma once

// Calls from the VM into Java code.

#include <array>

#include "vm/runtime/exceptions.hpp"

namespace cojvm::vm {

/// Calls exactly this method, and throws Thrown if it throws. A static method's class must be initialised.
Value invoke(JavaThread& thread, Method& method, const Value* arguments);
/// The same for a caller that is no proxy, and keeps nothing on its carrier that the method needs: the thread may move.
Value invoke_unpinned(JavaThread& thread, Method& method, const Value* arguments);
/// Initialises a static method's class, or selects by the receiver, and then invokes.
Value dispatch(JavaThread& thread, Method& method, const Value* arguments);

template <typename... Arguments>
auto pack_arguments(const Arguments&... arguments) {
  std::array<Value, (kSlotsOf<Arguments> + ... + 1)> slots{};
  [[maybe_unused]] std::size_t next = 0;
  ((slots[next] = Value::of(arguments), next += kSlotsOf<Arguments>), ...);
  return slots;
}

inline constexpr Object* kNull = nullptr;

/// Links a Frame for a method without bytecode.
class NativeFrame : Frame {
 public:
  NativeFrame(JavaThread& thread, Method& native) : Frame{thread.top_frame, &native, {nullptr}}, thread_(thread) {
    thread.top_frame = this;
  }
  ~NativeFrame() { thread_.top_frame = caller; }
  NativeFrame(const NativeFrame&) = delete;
  NativeFrame& operator=(const NativeFrame&) = delete;

 private:
  JavaThread& thread_;
};

}  // namespace cojvm::vm
