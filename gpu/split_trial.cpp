#include "gpu/split_trial.hpp"

#include <algorithm>
#include <utility>

namespace cojvm::gpu {
namespace {

/// For the messages and the halos of each entry.
constexpr double kTimeToShareOut = 400e3;
/// Until the pages have their new homes.
constexpr double kTimePerByteSpread = 2;
/// Homes move after two or three writes, and a program may take turns among a few arrays.
constexpr unsigned kEntriesToSettle = 16;
constexpr double kCreditPerPrice = 4;
/// So much of what a split has gained is set against its later losses, which may be only a collection.
constexpr double kMostSavings = 1e9;
constexpr double kPausePerDebt = 8;

}  // namespace

double SplitTrial::gain_of(double whole_time, double parts) {
  return whole_time - whole_time / parts - kTimeToShareOut;
}

bool SplitTrial::admits(Candidate& candidate, const Entry& entry) {
  if (candidate.round != round_) candidate = {.round = round_};
  if (entry.gain <= 0) return entry.uses_spread_data && credit_ > 0;
  if (entries_to_gather_ != 0) --entries_to_gather_;
  if (pause_ > 0) {
    pause_ -= entry.gain;
    return false;
  }
  if (candidate.leads || (entry.uses_spread_data && credit_ > 0)) return true;

  candidate.forgone += entry.gain;
  candidate.price = least_price_ + static_cast<double>(entry.bytes) * kTimePerByteSpread;
  candidate.leads = candidate.forgone >= candidate.price;
  // An entry that pays the price by itself is likely to take longer to settle.
  if (candidate.leads) credit_ += kCreditPerPrice * std::max(candidate.price, entry.gain);
  return candidate.leads;
}

bool SplitTrial::record(double time, double whole_time, double parts) {
  if (credit_ == 0) return false;
  debt_ = std::max(-kMostSavings, debt_ + time - whole_time);
  if (gain_of(whole_time, parts) > 0) losses_in_a_row_ = debt_ > 0 && time > whole_time ? losses_in_a_row_ + 1 : 0;
  if (debt_ <= credit_ && losses_in_a_row_ < kEntriesToSettle) return false;
  ++round_;
  pause_ = kPausePerDebt * std::exchange(debt_, 0);
  credit_ = 0;
  losses_in_a_row_ = 0;
  entries_to_gather_ = kEntriesToSettle;
  return true;
}

}  // namespace cojvm::gpu
