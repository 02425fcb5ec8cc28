#pragma once

// A watched method reports its plain accesses to fields and elements, and calls watched copies of the program's other
// methods. It is never compiled. The library's code runs as usual.

#include <optional>

#include "vm/runtime/java_thread.hpp"

namespace cojvm::vm {

/// The Entry that makes a method a watched one. It must be a copy, whose cells are its own.
Value interpret_watched(JavaThread& thread, Method& method, const Value* arguments) noexcept;

inline bool is_watched(const Method& method) {
  return method.entry.load(std::memory_order_relaxed) == interpret_watched;
}

/// Hears of what the calling thread's watched methods do while it exists. No call may reach a safepoint.
class Watcher {
 public:
  Watcher() : outer_(std::exchange(current_, this)) {}
  virtual ~Watcher() { current_ = outer_; }
  Watcher(const Watcher&) = delete;
  Watcher& operator=(const Watcher&) = delete;

  static Watcher& current() { return *current_; }

  /// Just before the access.
  virtual void note_access(Object* object, const void* place, unsigned bytes, int line,
                           std::optional<Value> stored) = 0;
  /// The method's watched copy, or itself if it can have none.
  virtual Method& stand_in_for(Method& method) = 0;

 private:
  static inline thread_local Watcher* current_ = nullptr;
  Watcher* const outer_;
};

}  // namespace cojvm::vm
