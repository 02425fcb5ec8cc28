#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "base/ids.hpp"

namespace cojvm::heap {

/// An object's header. Fields follow in 8-byte slots, each in its slot's low bytes; array elements follow packed.
///
///     | class id | length | slot or elements ...
///     0          4        8
struct Object {
  ClassId class_id;
  /// An array's length. In other objects, the number of reference slots that follow the shape's fields: a class
  /// mirror keeps its static references there.
  std::int32_t length;

  template <typename T>
  T& at(std::size_t offset) {
    return *reinterpret_cast<T*>(reinterpret_cast<std::byte*>(this) + offset);
  }
  template <typename T>
  T* elements() {
    return reinterpret_cast<T*>(this + 1);
  }
};

inline constexpr std::uint32_t kHeaderBytes = sizeof(Object);
inline constexpr std::uint32_t kSlotBytes = 8;

/// What a page holds. The primitive kinds are for arrays, by element width.
enum class Content : std::uint8_t { bytes1, bytes2, bytes4, bytes8, references };

enum class ReferenceStrength : std::uint8_t { none, soft, weak, final, phantom };

/// What the collector knows of a class.
struct Shape {
  bool is_array = false;
  Content content = Content::references;
  std::uint32_t instance_bytes = kHeaderBytes;
  std::vector<std::uint32_t> reference_offsets;  ///< Without a java.lang.ref.Reference's referent.
  ReferenceStrength strength = ReferenceStrength::none;
  std::uint32_t referent_offset = 0;
  /// Of Reference.next. A final reference is active while it is null; the collector points it at the reference itself.
  std::uint32_t next_offset = 0;
  /// What every instance keeps alive: the class's mirror. Instances with no references do not.
  Object* anchor = nullptr;
};

}  // namespace cojvm::heap
