#pragma once

#include <array>
#include <cstddef>
#include <cstring>
#include <span>

namespace cojvm::threads {

std::span<const std::byte> current_stack();

/// Clears the stack just beyond the caller's frame. An old address that showed through a gap in a later frame would
/// keep an object alive. A sanitizer would leave such gaps around the array.
template <std::size_t Bytes>
[[gnu::noinline, gnu::no_sanitize_address]] void wipe_unused_stack() {
  std::array<std::byte, Bytes> unused;
  explicit_bzero(unused.data(), unused.size());
}

}  // namespace cojvm::threads
