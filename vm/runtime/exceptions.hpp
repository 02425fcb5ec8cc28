#pragma once

// Java code reports an exception by leaving it in `pending_exception`. The VM's C++ code does the same and then throws
// Thrown, which never crosses a Java frame: `guarded` is the border.

#include <fmt/core.h>

#include <string_view>

#include "vm/runtime/exception_kinds.hpp"
#include "vm/runtime/java_thread.hpp"

namespace cojvm::vm {

struct Thrown {};

/// Runs `body`; if it throws, returns a zero result with the exception pending.
template <typename Body>
auto guarded(Body&& body) noexcept {
  try {
    return body();
  } catch (const Thrown&) {
    return decltype(body())();
  }
}

/// Makes an exception pending. An empty message is a null one.
void raise(JavaThread& thread, Exception kind, std::string_view message = {}) noexcept;
void raise_stack_overflow(JavaThread& thread) noexcept;

void raise_bad_index(JavaThread& thread, std::int32_t index, std::int32_t length) noexcept;
void raise_bad_store(JavaThread& thread, Object* element) noexcept;
void raise_bad_cast(JavaThread& thread, Object* object, const Class& target) noexcept;

/// On the first node, once the class library is up: makes the error to throw when not even that can be made.
void reserve_out_of_memory_error(JavaThread& thread);

[[noreturn]] void throw_object(JavaThread& thread, Object* exception);
[[noreturn]] void throw_new(JavaThread& thread, Exception kind, std::string_view message = {});
[[noreturn]] void throw_with_cause(JavaThread& thread, Exception kind, std::string_view message, Object* cause);
[[noreturn]] void throw_out_of_memory(JavaThread& thread, std::string_view message);

template <typename First, typename... Rest>
[[noreturn]] void throw_new(JavaThread& thread, Exception kind, fmt::format_string<First, Rest...> format,
                            First&& first, Rest&&... rest) {
  throw_new(thread, kind, fmt::format(format, std::forward<First>(first), std::forward<Rest>(rest)...));
}

inline void throw_if_pending(JavaThread& thread) {
  if (thread.pending_exception != nullptr) throw Thrown{};
}

inline Object* non_null(JavaThread& thread, Object* object) {
  if (object == nullptr) throw_new(thread, Exception::null_pointer);
  return object;
}

/// Takes the pending exception, which is then no longer pending.
inline Object* take_exception(JavaThread& thread) { return std::exchange(thread.pending_exception, nullptr); }

/// Whether the pending exception is of this kind, or of a subclass.
bool is_pending(JavaThread& thread, Exception kind);

}  // namespace cojvm::vm
