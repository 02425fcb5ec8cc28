#pragma once

#include <cstddef>
#include <cstdint>
#include <type_traits>
#include <vector>

#include "base/ids.hpp"
#include "heap/cards.hpp"

namespace cojvm::heap {

/// A reference that lies in the heap. Storing in it dirties its card. None can be made anywhere else.
template <typename T>
class SlotOf {
 public:
  SlotOf(const SlotOf&) = delete;

  SlotOf& operator=(T* pointer) {
    pointer_ = pointer;
    dirty_card(this);
    return *this;
  }
  SlotOf& operator=(const SlotOf& other) {  // NOLINT(bugprone-unhandled-self-assignment,cert-oop54-cpp)
    *this = other.pointer_;
    return *this;
  }
  operator T*() const { return pointer_; }  // NOLINT(google-explicit-constructor)
  T* operator->() const { return pointer_; }
  /// For atomic operations. Whoever stores through it must dirty the card.
  T*& without_barrier() { return pointer_; }

 private:
  T* pointer_;
};

/// How a value lies in the heap.
template <typename T>
using Stored = std::conditional_t<std::is_pointer_v<T>, SlotOf<std::remove_pointer_t<T>>, T>;

/// An object's header. Fields follow in 8-byte slots: a reference, a long or a double fills one, and two narrower
/// fields share one, each in the low bytes of its half. Array elements follow packed.
///
///     | class id | length or a field | slots or elements ...
///     0          4                   8
struct Object {
  ClassId class_id;
  /// An array's length. In other objects, the number of reference slots that follow the shape's fields: a class
  /// mirror keeps its static references there. But see Shape::has_field_in_header.
  std::int32_t length;

  template <typename T>
  Stored<T>& at(std::size_t offset) {
    return *reinterpret_cast<Stored<T>*>(reinterpret_cast<std::byte*>(this) + offset);
  }
  template <typename T>
  Stored<T>* elements() {
    return reinterpret_cast<Stored<T>*>(this + 1);
  }
};

using ReferenceSlot = SlotOf<Object>;

inline constexpr std::uint32_t kHeaderBytes = sizeof(Object);
inline constexpr std::uint32_t kSlotBytes = 8;
inline constexpr std::uint32_t kHalfSlotBytes = kSlotBytes / 2;

/// What a page holds. The primitive kinds are for arrays, by element width.
enum class Content : std::uint8_t { bytes1, bytes2, bytes4, bytes8, references };

enum class ReferenceStrength : std::uint8_t { none, soft, weak, final, phantom };

/// What the collector knows of a class.
struct Shape {
  bool is_array = false;
  Content content = Content::references;
  /// If so, no reference slots follow the fields.
  bool has_field_in_header = false;
  std::uint32_t instance_bytes = kHeaderBytes;   ///< Whole slots.
  std::vector<std::uint32_t> reference_offsets;  ///< Without a java.lang.ref.Reference's referent.
  /// The slots whose halves are written apart, in rising order. The header may be one.
  std::vector<std::uint32_t> split_offsets;
  ReferenceStrength strength = ReferenceStrength::none;
  std::uint32_t referent_offset = 0;
  /// Of Reference.next. A final reference is active while it is null; the collector points it at the reference itself.
  std::uint32_t next_offset = 0;
  /// What every instance keeps alive: the class's mirror. Instances with no references do not.
  Object* anchor = nullptr;

  /// For an object that holds references: the slots that follow its fields, or its elements.
  std::uint32_t trailing_offset() const { return is_array ? kHeaderBytes : instance_bytes; }
  std::uint32_t trailing_count(const Object* object) const { return has_field_in_header ? 0 : object->length; }
};

}  // namespace cojvm::heap
