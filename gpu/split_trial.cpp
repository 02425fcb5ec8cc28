#include "gpu/split_trial.hpp"

#include <algorithm>
#include <utility>

#include "gpu/cost_model.hpp"

namespace cojvm::gpu {
namespace {

/// For the messages and the halos of each entry.
constexpr double kTimeToShareOut = 400e3;
/// Until the pages have their new homes.
constexpr double kTimePerByteSpread = 2;
/// Homes move after two or three writes, and a program may take turns among a few arrays.
constexpr unsigned kEntriesToSettle = 16;
constexpr double kCreditPerPrice = 2;
constexpr double kPausePerDebt = 8;

}  // namespace

double SplitTrial::gain_of(double time, double devices) { return time - time / devices - kTimeToShareOut; }

bool SplitTrial::admits(double gain, std::size_t bytes) {
  if (is_open_ || gain <= 0) return is_open_;
  if (entries_to_gather_ != 0) --entries_to_gather_;
  forgone_ += gain;
  price_ = std::max(CostModel::kTimeToStartDevice, static_cast<double>(bytes) * kTimePerByteSpread);
  return is_open_ = forgone_ >= price_;
}

bool SplitTrial::is_near() const { return forgone_ > 0 && forgone_ >= price_ / 4; }

void SplitTrial::record(double time, double usual_time, double devices) {
  if (!is_open_) return;
  debt_ = std::max(0.0, debt_ + time - usual_time);
  if (gain_of(usual_time, devices) > 0) losses_in_a_row_ = debt_ > 0 && time > usual_time ? losses_in_a_row_ + 1 : 0;
  if (debt_ <= kCreditPerPrice * price_ && losses_in_a_row_ < kEntriesToSettle) return;
  is_open_ = false;
  forgone_ = -kPausePerDebt * std::exchange(debt_, 0);
  losses_in_a_row_ = 0;
  entries_to_gather_ = kEntriesToSettle;
}

}  // namespace cojvm::gpu
