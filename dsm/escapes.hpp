#pragma once

#include <functional>

#include "base/sparse_array.hpp"
#include "base/wire.hpp"
#include "dsm/addresses.hpp"

namespace cojvm::dsm {

/// The addresses in this node's slice that have left the node. Any value that looks like one counts.
class Escapes {
 public:
  explicit Escapes(AddressRange slice) : slice_(slice), is_listed_(slice.size() / kBytesPerBit / 8) {}

  void note_words(std::span<const std::uintptr_t> words);
  /// An address may start at any byte.
  void note_message(base::ByteView bytes);

  /// In the order in which they left. Of several in one object, some may be missing.
  std::span<const std::uintptr_t> all() const { return addresses_; }
  /// Looks only at those from `first` up to `end`, and returns where they end then.
  std::size_t forget(std::size_t first, std::size_t end, const std::function<bool(std::uintptr_t)>& is_dead);

 private:
  /// No two objects have bytes in one such span.
  static constexpr std::size_t kBytesPerBit = 16;

  void note(std::uintptr_t address);
  std::pair<std::uint8_t&, std::uint8_t> bit_of(std::uintptr_t address) const;

  AddressRange slice_;
  base::SparseArray<std::uint8_t> is_listed_;
  std::vector<std::uintptr_t> addresses_;
};

}  // namespace cojvm::dsm
