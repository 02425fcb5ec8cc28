#pragma once

#include <map>
#include <optional>

#include "base/sparse_array.hpp"
#include "dsm/slice_owner.hpp"

namespace cojvm::heap {

constexpr std::uintptr_t page_floor(std::uintptr_t address) { return address & ~(dsm::kPageBytes - 1); }
constexpr std::uintptr_t page_ceiling(std::uintptr_t address) { return page_floor(address + dsm::kPageBytes - 1); }

/// The free pages of this node's slice. Handing out the lowest that fit keeps the heap compact.
class PagePool {
 public:
  struct Run {
    dsm::AddressRange range;
    /// The part that may hold old bytes.
    dsm::AddressRange stale;
  };

  /// The end of the slice is a reserve for allocations that must not fail.
  enum class Reach : std::uint8_t { usual, into_reserve };

  explicit PagePool(dsm::SliceOwner& node);

  /// As many adjacent bytes as there are at one place, from `least` up to `most`; both are whole pages.
  std::optional<Run> take(std::size_t least, std::size_t most, Reach reach);
  void give_back(dsm::AddressRange range);
  /// Returns the memory of free pages to the system, but for the lowest `kept_bytes`.
  void trim(std::size_t kept_bytes);
  /// No page from here on was ever handed out.
  std::uintptr_t high_water() const { return high_water_; }
  bool is_free(std::uintptr_t page) const;

 private:
  bool& is_stale(std::uintptr_t address) const { return stale_[(address - slice_.begin) / dsm::kPageBytes]; }

  dsm::SliceOwner& node_;
  dsm::AddressRange slice_;
  std::map<std::uintptr_t, std::uintptr_t> free_;  // From begin to end.
  base::SparseArray<bool> stale_;
  std::uintptr_t high_water_;
  // No free run below hint_address_ has hint_bytes_, which spares a search through many small runs.
  std::uintptr_t hint_address_ = 0;
  std::size_t hint_bytes_ = 0;
};

}  // namespace cojvm::heap
