#pragma once

// A device's threads cannot take turns, so a kernel writes its additions to reals into a log, which is then sorted and
// added up. The sums are those of the loop in order, as on the cores.
//
// Only the kernel finds out how long the log must be. If it overflows, all that the kernel wrote is restored from
// twins, and the job starts over with a longer one.

#include "gpu/device/footprint.hpp"

namespace cojvm::gpu {

/// For one launch, which has all of a job's iterations. All of this blocks, and may throw DeviceError.
class AdditionLog {
 public:
  AdditionLog(NodeDevice& node, const Job& job, const Footprint& footprint, std::uint64_t capacity);

  /// A job that needs more has to be cut.
  static std::uint64_t most_entries(const NodeDevice& node);

  /// False if the places and the iterations are too many for a key, or the log does not fit the device.
  bool is_possible() const;
  /// Of the device's memory, which must be pinned from `open` to `close`.
  std::vector<std::size_t> chunks() const;

  /// Takes an idle stream, and leaves it so. Gives the kernel's parameter.
  DevicePtr open(Stream& stream);
  /// The same, once the kernel has ended.
  void close(Stream& stream);

  /// How many additions the kernel had to make.
  std::uint64_t count() const { return count_; }
  bool has_overflowed() const { return count_ > header_.capacity; }

 private:
  std::uint64_t bytes() const;
  HostCopy header_copy(Stream& stream) const;
  std::vector<DeviceCopy> copies_to_twins() const;

  NodeDevice& node_;
  std::vector<Run> written_;
  LogHeader header_{};
  unsigned key_bits_ = 0;
  std::uint64_t count_ = 0;
};

}  // namespace cojvm::gpu
