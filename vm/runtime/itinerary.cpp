#include "vm/runtime/itinerary.hpp"

#include <algorithm>

namespace cojvm::vm {
namespace {

constexpr std::int32_t kFullBudget = 100 * Itinerary::kPriceOfMove;
constexpr std::int32_t kAllowance = 2 * Itinerary::kPriceOfMove;

}  // namespace

// This races with `pay`, which at worst gives or takes a move until the next order.
void Itinerary::order(NodeId destination, NodeId here) {
  const bool is_new = destination_.exchange(destination) != destination;
  budget_ = is_new ? kFullBudget : std::min(budget_ + kAllowance, kFullBudget);
  wants_to_move = destination != here && budget_ > 0 ? 1 : 0;
}

void Itinerary::pay(std::int32_t price) {
  if (budget_.fetch_sub(price) <= price) wants_to_move = 0;
}

void Itinerary::give_up() {
  budget_ = -kFullBudget;
  wants_to_move = 0;
}

}  // namespace cojvm::vm
