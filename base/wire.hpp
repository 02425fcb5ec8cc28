#pragma once

#include <cstdint>
#include <cstring>
#include <span>
#include <string_view>
#include <type_traits>
#include <vector>

#include "base/check.hpp"

namespace cojvm::base {

using Bytes = std::vector<std::uint8_t>;
using ByteView = std::span<const std::uint8_t>;

/// A value of which every byte means something. Padding would carry whatever lay on the sender's stack: an old address
/// in it would count as escaped and keep garbage alive, and the same run would send different bytes each time. So a
/// struct fills its gaps with `Filler`s.
///
/// The compiler's test also rejects floating-point numbers, since two patterns can be equal. They have no padding, so
/// they may travel alone; inside a struct, they travel as their bits.
template <typename T>
concept WireValue =
    std::has_unique_object_representations_v<T> || std::is_same_v<T, float> || std::is_same_v<T, double>;

/// Zeros in the place of a wire value's padding.
template <std::size_t Size>
struct Filler {
  std::uint8_t zeros[Size] = {};

  bool operator==(const Filler&) const = default;
};

/// Builds a message in host byte order: all nodes run the same build.
class WireWriter {
 public:
  WireWriter() = default;
  explicit WireWriter(Bytes start) : bytes_(std::move(start)) {}

  template <WireValue T>
  WireWriter& put(const T& value) {
    return append(&value, sizeof(T));
  }
  template <WireValue T>
  WireWriter& put_all(std::span<const T> values) {
    return put<std::uint64_t>(values.size()).append(values.data(), values.size_bytes());
  }
  WireWriter& put_text(std::string_view text) { return put_all(std::span<const char>(text)); }
  WireWriter& append(const void* data, std::size_t size) {
    const auto* first = static_cast<const std::uint8_t*>(data);
    bytes_.insert(bytes_.end(), first, first + size);
    return *this;
  }
  void reserve(std::size_t more_bytes) { bytes_.reserve(bytes_.size() + more_bytes); }
  ByteView view() const { return bytes_; }
  Bytes take() { return std::move(bytes_); }

 private:
  Bytes bytes_;
};

/// Reads what a WireWriter wrote. A message that is too short stops the node.
class WireReader {
 public:
  explicit WireReader(ByteView bytes) : rest_(bytes) {}

  template <WireValue T>
  T get() {
    const ByteView bytes = take(sizeof(T));
    if constexpr (std::is_same_v<T, bool>) COJVM_CHECK(bytes[0] <= 1, "a message has {} for a truth value", bytes[0]);
    T value;
    std::memcpy(&value, bytes.data(), sizeof(T));
    return value;
  }
  template <WireValue T>
  std::vector<T> get_all() {
    const auto count = get<std::uint64_t>();
    COJVM_CHECK(count <= rest_.size() / sizeof(T), "a message is too short for its {} items", count);
    std::vector<T> values(count);
    if (count != 0) std::memcpy(values.data(), take(count * sizeof(T)).data(), count * sizeof(T));
    return values;
  }
  std::string_view get_text() {
    const ByteView text = take(get<std::uint64_t>());
    return {reinterpret_cast<const char*>(text.data()), text.size()};
  }
  ByteView take(std::size_t size) {
    COJVM_CHECK(size <= rest_.size(), "a message ends {} bytes early", size - rest_.size());
    const ByteView front = rest_.first(size);
    rest_ = rest_.subspan(size);
    return front;
  }
  ByteView rest() const { return rest_; }

 private:
  ByteView rest_;
};

}  // namespace cojvm::base
