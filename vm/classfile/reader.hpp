#pragma once

#include <cstdint>
#include <stdexcept>

#include "base/wire.hpp"

namespace cojvm::vm {

/// Becomes ClassFormatError.
struct MalformedClass : std::runtime_error {
  using std::runtime_error::runtime_error;
};

inline std::uint16_t read_u2(const std::uint8_t* at) { return at[0] << 8 | at[1]; }
inline std::uint32_t read_u4(const std::uint8_t* at) { return std::uint32_t{read_u2(at)} << 16 | read_u2(at + 2); }

/// Reads big-endian class file data, and throws MalformedClass at its end.
class Reader {
 public:
  explicit Reader(base::ByteView bytes) : rest_(bytes) {}

  base::ByteView take(std::size_t size) {
    if (size > rest_.size()) throw MalformedClass("Truncated class file");
    const base::ByteView front = rest_.first(size);
    rest_ = rest_.subspan(size);
    return front;
  }
  std::uint8_t u1() { return take(1)[0]; }
  std::uint16_t u2() { return read_u2(take(2).data()); }
  std::uint32_t u4() { return read_u4(take(4).data()); }
  const std::uint8_t* position() const { return rest_.data(); }
  bool at_end() const { return rest_.empty(); }

 private:
  base::ByteView rest_;
};

}  // namespace cojvm::vm
