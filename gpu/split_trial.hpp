#pragma once

// Whether `--parallel=auto` splits loops, over the nodes' cores or over several GPUs. Spreading a loop's data takes far
// longer than one entry does, so the loop stays whole until that would have paid. It then leads, and loops that use its
// data follow. As they share that data, they are judged together, and if they lose, all are whole again for a while.
// Times are in nanoseconds.

#include <cstddef>

namespace cojvm::gpu {

class SplitTrial {
 public:
  /// What the trial keeps for one region.
  struct Candidate {
    /// Whether it is about to lead, so that the other devices should get ready.
    bool is_near() const { return forgone > price / 4; }

    unsigned round = 0;
    double forgone = 0;
    double price = 0;
    bool leads = false;
  };

  struct Entry {
    double gain;
    std::size_t bytes;
    bool uses_spread_data;
  };

  /// `least_price` is what a split costs at first, beside moving its data.
  explicit SplitTrial(double least_price) : least_price_(least_price) {}

  /// What an entry that takes so long as a whole should gain from so many parts. It is negative for a short one.
  static double gain_of(double whole_time, double parts);

  bool admits(Candidate& candidate, const Entry& entry);
  /// For an entry that was split. True if that ends the split.
  bool record(double time, double whole_time, double parts);
  /// Whether the data of a split that has ended is still on its way back.
  bool is_gathering() const { return entries_to_gather_ != 0; }

 private:
  const double least_price_;
  unsigned round_ = 0;
  double credit_ = 0;
  double debt_ = 0;
  double pause_ = 0;  ///< In gains that are forgone.
  unsigned losses_in_a_row_ = 0;
  unsigned entries_to_gather_ = 0;
};

}  // namespace cojvm::gpu
