#pragma once

#include <cstdint>

namespace cojvm::vm {

/// What the VM throws, or tests for. The class library knows the classes.
enum class Exception : std::uint8_t {
  abstract_method_error,
  arithmetic,
  array_index_out_of_bounds,
  array_store,
  broken_barrier,
  class_cast,
  class_circularity_error,
  class_format_error,
  class_not_found,
  clone_not_supported,
  error,
  exception_in_initializer_error,
  illegal_access,
  illegal_access_error,
  illegal_argument,
  illegal_monitor_state,
  illegal_state,
  incompatible_class_change_error,
  instantiation,
  instantiation_error,
  internal_error,
  interrupted,
  linkage_error,
  negative_array_size,
  no_class_def_found_error,
  no_such_field_error,
  no_such_method_error,
  null_pointer,
  out_of_memory_error,
  rejected_execution,
  security,
  stack_overflow_error,
  string_index_out_of_bounds,
  timeout,
  unsatisfied_link_error,
  unsupported_class_version_error,
  unsupported_operation,
  verify_error,
  virtual_machine_error,
};

}  // namespace cojvm::vm
