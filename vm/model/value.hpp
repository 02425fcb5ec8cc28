#pragma once

#include <bit>
#include <cstdint>
#include <type_traits>

#include "heap/object.hpp"
#include "vm/classfile/descriptor.hpp"

namespace cojvm::vm {

using heap::Object;
using heap::ReferenceSlot;

/// A local, an operand, an argument or a result. Narrow types are widened to int. An int or float lies in the low half,
/// and the high half means nothing. A long or double takes two places among locals, operands and arguments, and lies in
/// the first.
struct Value {
  std::uint64_t bits;

  template <typename T>
  static Value of(T value) {
    if constexpr (std::is_pointer_v<T>) {
      return {reinterpret_cast<std::uint64_t>(value)};
    } else if constexpr (sizeof(T) == 8) {
      return {std::bit_cast<std::uint64_t>(value)};
    } else if constexpr (std::is_same_v<T, float>) {
      return {std::bit_cast<std::uint32_t>(value)};
    } else {
      return {static_cast<std::uint32_t>(static_cast<std::int32_t>(value))};
    }
  }

  static Value of(const ReferenceSlot& slot) { return of<Object*>(slot); }

  template <typename T>
  T as() const {
    if constexpr (std::is_pointer_v<T>) {
      return reinterpret_cast<T>(bits);
    } else if constexpr (sizeof(T) == 8) {
      return std::bit_cast<T>(bits);
    } else if constexpr (std::is_same_v<T, float>) {
      return std::bit_cast<float>(static_cast<std::uint32_t>(bits));
    } else {
      return static_cast<T>(static_cast<std::int32_t>(bits));
    }
  }
  Object* object() const { return as<Object*>(); }
};

template <typename T>
inline constexpr unsigned kSlotsOf = std::is_same_v<T, std::int64_t> || std::is_same_v<T, double> ? 2 : 1;

/// Calls `visit` with a value of the C++ type that holds `type` in a field or an array. Floating-point values are moved
/// as their bits, and only boolean is std::uint8_t.
template <typename Visitor>
auto visit_storage(BasicType type, Visitor&& visit) {
  switch (type) {
    case BasicType::boolean:
      return visit(std::uint8_t{});
    case BasicType::byte:
      return visit(std::int8_t{});
    case BasicType::char_:
      return visit(std::uint16_t{});
    case BasicType::short_:
      return visit(std::int16_t{});
    case BasicType::int_:
    case BasicType::float_:
      return visit(std::int32_t{});
    case BasicType::long_:
    case BasicType::double_:
      return visit(std::int64_t{});
    default:
      return visit(static_cast<Object*>(nullptr));
  }
}

inline Value load_value(const void* address, BasicType type) {
  return visit_storage(type, [&]<typename T>(T) { return Value::of(*static_cast<const T*>(address)); });
}

/// `address` lies in the heap.
inline void store_value(void* address, BasicType type, Value value) {
  visit_storage(type, [&]<typename T>(T) { *static_cast<heap::Stored<T>*>(address) = value.as<T>(); });
}

}  // namespace cojvm::vm
