// Filling and comparing arrays of primitives.

#include <algorithm>

#include "vm/jdk/byte_search.hpp"
#include "vm/jdk/shortcuts.hpp"

namespace cojvm::vm::jdk {
namespace {

using std::int32_t;

/// How an element is passed.
template <typename Element>
using Widened = std::conditional_t<sizeof(Element) < sizeof(int32_t), int32_t, Element>;

template <typename Element>
Value fill_range(Object* array, int32_t from, int32_t to, Widened<Element> value) {
  if (from < 0 || to < from) return kDecline;
  auto* first = units_of<Element>(array, from, to - from);
  if (first == nullptr) return kDecline;
  const auto element = static_cast<Element>(value);
  const auto bytes = std::bit_cast<std::array<std::uint8_t, sizeof element>>(element);
  // The C library knows the widest stores that this processor has.
  if (std::ranges::count(bytes, bytes[0]) == sizeof element) {
    std::memset(first, bytes[0], (to - from) * sizeof element);
  } else {
    std::fill_n(first, to - from, element);
  }
  return {};
}

template <typename Element>
Value fill(Object* array, Widened<Element> value) {
  return array != nullptr ? fill_range<Element>(array, 0, array->length, value) : kDecline;
}

template <typename Element>
Shortcuts fills_of(char type) noexcept {
  return {"java/util/Arrays",
          {Shortcut::writing<fill<Element>>(fmt::format("fill([{0}{0})V", type)),
           Shortcut::writing<fill_range<Element>>(fmt::format("fill([{0}II{0})V", type))}};
}

/// Gives the index of the first element that differs, or else the complement of how many it has left to the caller.
/// Memory without a base is the first node's.
Value mismatch(Object* one, std::int64_t one_offset, Object* other, std::int64_t other_offset, int32_t count,
               int32_t shift) {
  if (one == nullptr || other == nullptr || count < 0) return kDecline;
  const std::size_t bytes = static_cast<std::size_t>(count) << shift;
  const std::size_t at = first_difference(reinterpret_cast<std::uint8_t*>(one) + one_offset,
                                          reinterpret_cast<std::uint8_t*>(other) + other_offset, bytes);
  return Value::of(at < bytes ? static_cast<int32_t>(at >> shift) : ~0);
}

const Shortcuts kShortcuts[] = {
    fills_of<std::uint8_t>('Z'),
    fills_of<std::uint8_t>('B'),
    fills_of<std::uint16_t>('C'),
    fills_of<std::uint16_t>('S'),
    fills_of<int32_t>('I'),
    fills_of<std::int64_t>('J'),
    fills_of<float>('F'),
    fills_of<double>('D'),
    {"jdk/internal/util/ArraysSupport",
     {Shortcut::reading<mismatch>("vectorizedMismatch(Ljava/lang/Object;JLjava/lang/Object;JII)I")}},
};

}  // namespace
}  // namespace cojvm::vm::jdk
