#pragma once

#include <atomic>
#include <cstdint>

#include "dsm/addresses.hpp"
#include "heap/heap.hpp"

// Node-local state, kept beside the heap so that locking dirties no page. Untouched entries are zero, which has to mean
// "the token is here" in this node's slice and "it is elsewhere" in the others. So entries store the difference from
// that first state.

namespace cojvm::monitors {

/// An object's lock word.
///
///     | owner's thread number: 16 | further entries by the owner: 14 | attention: 1 | moved: 1 |
namespace lock_word {
inline constexpr std::uint32_t kMoved = 1;
/// An exit must take the slow path.
inline constexpr std::uint32_t kAttention = 2;
inline constexpr std::uint32_t kDepthUnit = 4;
inline constexpr std::uint32_t kDepthMask = 0xfffc;
inline constexpr unsigned kOwnerShift = 16;
inline constexpr std::uint32_t kOwnerMask = 0xffff'0000;

inline std::uint32_t owned_by(const threads::Thread& thread) {
  return std::uint32_t{raw(thread.number())} << kOwnerShift;
}
}  // namespace lock_word

/// The addresses that share a token for volatile accesses, and their entry.
namespace block {
inline constexpr std::size_t kBytes = 128;
inline constexpr std::uint8_t kMayRead = 1;
inline constexpr std::uint8_t kMayWrite = 2;
inline constexpr std::uint8_t kAllRights = kMayRead | kMayWrite;
/// The end of an access must take the slow path.
inline constexpr std::uint8_t kAttention = 4;
}  // namespace block

/// Plain data, for compiled code too. The tables' addresses are biased for indexing as below.
struct SideTables {
  dsm::AddressRange own_slice;
  std::uintptr_t lock_words;
  std::uintptr_t blocks;

  std::atomic<std::uint32_t>& lock_word_at(std::uintptr_t object) const {
    return *reinterpret_cast<std::atomic<std::uint32_t>*>(lock_words + object / heap::kGranuleBytes * 4);
  }
  /// The lock word when the token is here and nobody owns the monitor.
  std::uint32_t free_word(std::uintptr_t object) const { return own_slice.contains(object) ? 0 : lock_word::kMoved; }

  std::atomic<std::uint8_t>& block_at(std::uintptr_t address) const {
    return *reinterpret_cast<std::atomic<std::uint8_t>*>(blocks + address / block::kBytes);
  }
  std::uint8_t first_rights(std::uintptr_t address) const {
    return own_slice.contains(address) ? block::kAllRights : 0;
  }
};

}  // namespace cojvm::monitors
