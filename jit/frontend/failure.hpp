#pragma once

#include "vm/runtime/exception_kinds.hpp"
#include "vm/runtime/java_thread.hpp"

namespace cojvm::jit {

/// The checks that instructions make, and the two operands that describe a failure.
enum class Failure : std::uint32_t {
  null_pointer,
  division_by_zero,
  index_out_of_bounds,  ///< The index and the length.
  negative_array_size,  ///< The length.
  class_cast,           ///< The ids of the object's class and of the wanted one.
  array_store,          ///< The id of the element's class.
};

vm::Exception exception_of(Failure failure);

/// Makes the failure's exception pending, with `site` on top of its stack trace.
void raise_failure(vm::JavaThread& thread, const vm::CodeSite* site, Failure failure, std::int32_t first,
                   std::int32_t second) noexcept;

/// Shows a place in compiled code to those who walk the thread's stack.
class ScopedSite {
 public:
  ScopedSite(vm::JavaThread& thread, const vm::CodeSite* site)
      : thread_(thread), frame_{.caller = thread.top_frame, .method = nullptr, .site = site} {
    thread.top_frame = &frame_;
  }
  ~ScopedSite() { thread_.top_frame = frame_.caller; }
  ScopedSite(const ScopedSite&) = delete;
  ScopedSite& operator=(const ScopedSite&) = delete;

 private:
  vm::JavaThread& thread_;
  vm::Frame frame_;
};

}  // namespace cojvm::jit
