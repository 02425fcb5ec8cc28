#pragma once

// Whether `--parallel=auto` splits loops over several GPUs. Spreading their data takes far longer than a kernel does,
// so they run on one until that would have paid, and go back to one if the split then loses. Regions share their data,
// so there is one answer for all of a node's. Times are in nanoseconds.

#include <cstddef>

namespace cojvm::gpu {

class SplitTrial {
 public:
  /// What an entry that takes so long on one device should gain from a split. It is negative for a short one.
  static double gain_of(double time, double devices);

  /// For each entry that could be split, with the size of its data: whether loops are split now.
  bool admits(double gain, std::size_t bytes);
  /// Whether the other devices should get ready.
  bool is_near() const;
  /// Whether the data of a split that has been given up is still on its way back.
  bool is_gathering() const { return entries_to_gather_ != 0; }

  /// For an entry that was split, and would have taken `usual_time` on one device.
  void record(double time, double usual_time, double devices);

 private:
  bool is_open_ = false;
  double forgone_ = 0;
  double price_ = 0;  ///< What the split that is open was expected to cost at first.
  double debt_ = 0;
  unsigned losses_in_a_row_ = 0;
  unsigned entries_to_gather_ = 0;
};

}  // namespace cojvm::gpu
