#pragma once

// What the class library says of its classes and members when they are laid out. The interpreter and the compilers go
// by these, and never by the library's names.

#include <cstdint>
#include <vector>

#include "vm/classfile/descriptor.hpp"

namespace cojvm::vm {

/// What a method does, if a compiler may do that itself. Arguments are the method's, receiver first.
enum class Intrinsic : std::uint8_t {
  none,

  // Functions of numbers, which kernels have too.
  minimum,
  maximum,
  absolute,
  square_root,
  floor,
  ceiling,
  round_to_even,
  multiply_add,
  multiply_high,
  count_bits,
  count_leading_zeros,
  count_trailing_zeros,
  reverse_bytes,
  same_bits,
  /// The one of Library::math_functions that has the method's name.
  math_function,
  /// The same, and the base times itself if the exponent is two.
  power,

  class_of_object,
  identity_hash,
  current_thread,
  /// The virtual thread that is mounted, or else the former.
  current_virtual_thread,
  copy_array,
  equal_bytes,
  /// These two take a byte array, and an index that counts chars and that the caller has checked.
  get_wide_char,
  put_wide_char,
  keep_alive,
  is_compile_constant,
  first_argument,
  /// Takes an index and a length first, and returns the index.
  check_index,
  /// Takes only those two, and words its exception at length. It returns the index, or nothing.
  check_index_verbosely,
  /// See MethodTraits::shortcut. The first kind stores nothing.
  reading_shortcut,
  writing_shortcut,

  // Of a mirror.
  is_instance,
  is_assignable_from,
  is_array,
  is_primitive,
  is_interface,

  // These ignore their receiver.
  load_fence,
  store_fence,
  allocate_instance,
  allocate_primitive_array,
  /// Takes a base and an offset; see Method::raw_access.
  raw_access,
};

struct RawAccess {
  enum class Action : std::uint8_t { get, put, compare_and_set, compare_and_exchange, get_and_add, get_and_set };
  /// `ordered` is anything between plain and sequentially consistent.
  enum class Mode : std::uint8_t { plain, unaligned, ordered, sequential };

  Action action;
  Mode mode;
  BasicType type;
};

/// The method handle primitives. They have no code, and one Method for each descriptor in use.
enum class HandleIntrinsic : std::uint8_t {
  none,
  invoke_basic,
  link_to_static,
  link_to_special,
  link_to_virtual,
  link_to_interface,
  link_to_native,
};

enum class Inlining : std::uint8_t { by_size, always, never };

/// What a shortcut returns, having changed nothing, when the method itself must run.
inline constexpr std::uint64_t kDeclined = std::uint64_t{1} << 63;

struct MethodTraits {
  /// A function that does the method's work on its usual arguments, and reaches no safepoint. It takes them as C does,
  /// and returns the bits of a Value, or kDeclined.
  const void* shortcut = nullptr;
  Intrinsic intrinsic = Intrinsic::none;
  RawAccess raw_access{};
  HandleIntrinsic handle_intrinsic = HandleIntrinsic::none;
  Inlining inlining = Inlining::by_size;
  bool is_hidden_frame = false;  ///< Left out of stack traces.
  /// It changes nothing, and its result depends on nothing that changes.
  bool is_pure = false;
};

struct FieldTraits {
  /// It never changes once set, even through reflection.
  bool is_constant = false;
  /// Unless it is final too, a zero may still change. An array's elements are stable as well.
  bool is_stable = false;
  /// The collector may clear it at any safepoint.
  bool is_referent = false;
  /// A reference that is worth building into code, behind a test that it has not changed.
  bool is_seldom_set = false;
  /// Other threads must see a change of it at their next read, though it orders nothing.
  bool is_always_reloaded = false;
};

/// What a class's code does with atomic operations; see coherence.hpp.
struct LockFreeTraits {
  /// It calls compare-and-set or its kin.
  bool updates_atomically = false;
  /// It also orders plain accesses by fences of its own, or shares the slots of arrays.
  bool reads_without_order = false;
  /// The element types of the arrays for which it takes a handle.
  std::vector<BasicType> updated_elements;
};

struct ClassTraits {
  bool is_enum = false;
  /// Its code may use any member of any class.
  bool skips_access_checks = false;
  LockFreeTraits lock_free;
};

}  // namespace cojvm::vm
