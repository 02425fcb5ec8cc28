#pragma once

#include "base/sparse_array.hpp"
#include "hlrc/types.hpp"

namespace cojvm::hlrc {

/// The twins of the open interval, and how many of them there may be.
///
/// Closing an interval early costs a stream of writes nothing, and keeps its twins few. Writes that are scattered over
/// more pages come back to the closed ones, and would take a fault and a twin each. So the allowance grows while pages
/// are opened again, and shrinks when it goes unused.
class Twins {
 public:
  Twins(const Geometry& geometry, const Limits& limits);

  /// Returns the twin's number, which is never zero.
  std::uint32_t save(const void* page);
  const std::uint8_t* bytes_of(std::uint32_t twin) const { return &memory_[std::size_t{twin - 1} * page_bytes_]; }
  std::uint32_t count() const { return count_; }
  bool has_room_for(std::size_t more) const { return count_ + more <= allowance_; }
  /// An instruction may need several pages open at once. Closing the interval between their faults would protect the
  /// first again, for ever, so the first faults of an interval may exceed the allowance.
  bool admits_fault() const { return has_room_for(1) || write_faults_ <= kMostPagesPerInstruction; }

  /// For the copies that lose their twins for want of room.
  void note_early_close(std::vector<PageId> pages);
  void note_write_fault(PageId page);
  /// For when there is no room. False if the interval has to close.
  bool try_to_grow();
  void clear();

 private:
  static constexpr unsigned kMostPagesPerInstruction = 4;

  std::size_t page_bytes_;
  Limits limits_;
  base::SparseArray<std::uint8_t> memory_;
  std::size_t allowance_;
  std::uint32_t count_ = 0;
  std::uint64_t write_faults_ = 0;
  std::vector<PageId> closed_early_;  // Sorted.
  std::uint32_t reopened_ = 0;        // Of those.
  unsigned small_intervals_ = 0;      // In a row.
};

}  // namespace cojvm::hlrc
