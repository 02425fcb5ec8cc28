#include "vm/runtime/placement/balancer.hpp"

#include <algorithm>
#include <cmath>

namespace cojvm::vm {
namespace {

using Seconds = Balancer::Seconds;

/// In this time the weight of an interval falls to 1/e.
constexpr Seconds kMemory{0.04};
/// A first use of classes and objects looks like talk, so talkers stay apart until that has cost so much.
constexpr Seconds kToleratedLoss{0.15};
/// For those that have been gathered before, and so are past that.
constexpr Seconds kToleratedLossInTrial{0.06};
/// A short burst looks like an imbalance.
constexpr Seconds kPatience{0.075};
constexpr Seconds kFirstPause{0.3}, kLongestPause{30};
constexpr double kPauseGrowth = 4;
/// Of the pause before it. Longer trials get over longer first touches.
constexpr double kTrialShare = 0.04;

constexpr double kLeastDelay = 0.03;
constexpr double kLeastDelayPerComputing = 0.25;
/// Talk also costs pages. A thread that waits for far more of those is meeting its data, which it does only once.
constexpr double kLossPerDelay = 2;
/// Parts of a node's cores.
constexpr double kRoomForGathered = 0.9, kSaturated = 0.7;
constexpr double kLeastActivity = 0.01;
/// With so many more ready threads than cores, a node's threads use all that they can have.
constexpr double kSteadyQueue = 0.9;
constexpr double kWeightOfSample = 0.25;

}  // namespace

bool Balancer::History::talks() const {
  return load.delayed > std::max(kLeastDelay, kLeastDelayPerComputing * load.computing);
}

std::vector<Move> Balancer::decide(std::span<const ThreadLoad> loads, Seconds interval) {
  note(loads, interval);
  std::vector<Move> moves;
  const auto [talkers, gain] = consider_gathering();
  loss_apart_ = std::max(loss_apart_ + (talkers.empty() ? -interval : gain * interval), Seconds{});
  const bool is_trial = std::ranges::all_of(talkers, [](const History* history) { return history->pause > Seconds{}; });
  if (loss_apart_ >= (is_trial ? kToleratedLossInTrial : kToleratedLoss) && !talkers.empty()) {
    gather(talkers, moves);
    loss_apart_ = due_to_spread_ = {};
    return moves;
  }

  const auto spread = threads_to_spread();
  due_to_spread_ = spread.empty() ? Seconds{} : due_to_spread_ + interval;
  if (due_to_spread_ < kPatience) return moves;
  for (const auto& [history, node] : spread) {
    history->spread_at = now_;
    history->settled_at = now_ + kTrialShare * history->pause;
    moves.push_back(send(*history, node, MoveReason::computes));
  }
  due_to_spread_ = {};
  return moves;
}

void Balancer::note_ready_threads(NodeId node, int count) {
  // A moment's burst of many must not pass for a steady queue.
  double& ready = ready_threads_[raw(node)];
  ready += kWeightOfSample * (std::min<double>(count, cores_[raw(node)] + 1) - ready);
}

void Balancer::note(std::span<const ThreadLoad> loads, Seconds interval) {
  now_ += interval;
  const double kept = std::exp(-interval / kMemory);
  for (auto& [thread, history] : threads_) {
    history.load.computing *= kept;
    history.load.delayed *= kept;
  }
  for (const ThreadLoad& load : loads) {
    const ThreadLoad at_rest{load.thread, load.node, load.is_movable, 0, 0, load.is_collector};
    const auto entry = threads_.try_emplace(load.thread, at_rest).first;
    // A wait counts when it ends, which may be many intervals after it began.
    entry->second.load.computing += (1 - kept) * std::min(load.computing, 1.0);
    entry->second.load.delayed += (1 - kept) * std::min(load.delayed, 1.0);
  }
}

Balancer::Gathering Balancer::consider_gathering() {
  std::vector<History*> talkers, bystanders;
  bool is_any_away = false;
  double needed = 0, delayed = 0;
  for (auto& [thread, history] : threads_) {
    const ThreadLoad& load = history.load;
    const bool is_away = load.node != kFirstNode;
    if (history.talks() && (!is_away || (load.is_movable && now_ >= history.settled_at))) {
      talkers.push_back(&history);
      is_any_away |= is_away;
      needed += load.computing;
      delayed += load.delayed;
    } else if (!is_away && load.is_movable && now_ >= history.settled_at) {
      bystanders.push_back(&history);
    } else if (!is_away) {
      needed += load.computing;
    }
  }
  // A lone talker talks to one of those that could otherwise make room.
  if (talkers.size() == 1) {
    for (const History* history : bystanders) needed += history->load.computing;
    talkers.insert(talkers.end(), bystanders.begin(), bystanders.end());
  }
  const double load = needed / cores_.front();
  if (!is_any_away || load > kRoomForGathered) return {};
  return {std::move(talkers), std::min(1 - load, kLossPerDelay * delayed)};
}

void Balancer::gather(const std::vector<History*>& talkers, std::vector<Move>& moves) {
  // All get the same pause, or they would take turns at failing. One that has long been fine apart is in a new phase.
  Seconds pause = kFirstPause;
  for (const History* history : talkers) {
    if (now_ - history->spread_at < std::max(history->pause, 4 * kFirstPause))
      pause = std::max(pause, std::min(kPauseGrowth * history->pause, kLongestPause));
  }
  for (History* history : talkers) {
    history->pause = pause;
    history->settled_at = now_ + pause;
    if (history->load.node != kFirstNode) moves.push_back(send(*history, kFirstNode, MoveReason::talks));
  }
}

std::vector<std::vector<Balancer::History*>> Balancer::busy_threads() {
  std::vector<std::vector<History*>> busy(cores_.size());
  for (auto& [thread, history] : threads_) {
    if (history.load.computing > kLeastActivity && !history.load.is_collector)
      busy[raw(history.load.node)].push_back(&history);
  }
  for (std::size_t node = 0; node < busy.size(); ++node) {
    const double fair_share =
        std::min(1.0, capacity_of(static_cast<NodeId>(node)) / std::max<double>(busy[node].size(), 1));
    std::erase_if(busy[node], [&](const History* history) {
      return history->load.computing + history->load.delayed < fair_share / 2;
    });
  }
  return busy;
}

double Balancer::computing_on(NodeId node) const {
  double sum = 0;
  for (const auto& [thread, history] : threads_) sum += history.load.node == node ? history.load.computing : 0;
  return sum;
}

double Balancer::capacity_of(NodeId node) const {
  const double cores = cores_[raw(node)];
  return ready_threads_[raw(node)] >= cores + kSteadyQueue ? std::min(cores, computing_on(node)) : cores;
}

std::vector<std::pair<Balancer::History*, NodeId>> Balancer::threads_to_spread() {
  const std::vector<std::vector<History*>> busy = busy_threads();
  std::vector<double> counts(busy.size());
  std::ranges::transform(busy, counts.begin(), [](const auto& threads) { return threads.size(); });
  const auto load_with_one_more = [&](std::size_t node) { return (counts[node] + 1) / cores_[node]; };

  std::vector<std::pair<History*, NodeId>> moves;
  for (std::size_t node = 0; node < busy.size(); ++node) {
    if (computing_on(static_cast<NodeId>(node)) < kSaturated * capacity_of(static_cast<NodeId>(node))) continue;
    for (History* history : busy[node]) {
      if (!history->load.is_movable || now_ < history->settled_at) continue;
      std::size_t idlest = 0;
      for (std::size_t other = 1; other < busy.size(); ++other)
        idlest = load_with_one_more(other) < load_with_one_more(idlest) ? other : idlest;
      if (counts[node] <= cores_[node] || load_with_one_more(idlest) >= counts[node] / cores_[node]) break;
      --counts[node];
      ++counts[idlest];
      moves.emplace_back(history, static_cast<NodeId>(idlest));
    }
  }
  return moves;
}

Move Balancer::send(History& history, NodeId to, MoveReason reason) {
  ThreadLoad& load = history.load;
  const Move move{load.thread, std::exchange(load.node, to), to, reason, load.computing, load.delayed};
  load.delayed = 0;  // That was at the old place.
  return move;
}

}  // namespace cojvm::vm
