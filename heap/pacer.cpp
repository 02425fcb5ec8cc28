#include "heap/pacer.hpp"

#include <algorithm>
#include <cstdlib>

namespace cojvm::heap {
namespace {

constexpr std::uint64_t kMegabyte = 1 << 20;
constexpr std::uint64_t kLeastHeadroom = 64 * kMegabyte;
constexpr std::uint64_t kStressHeadroom = kMegabyte / 4;
// Marking costs in proportion to the live data. A small heap can afford a large multiple of that as its headroom.
constexpr std::uint64_t kSmallHeapFactor = 8;
constexpr std::uint64_t kMostForSmallHeap = 256 * kMegabyte;
// Young objects that fit the cache are cheap to make. They get more room as far as that keeps marking them cheap.
constexpr std::uint64_t kLeastYoungBytes = 8 * kMegabyte;
constexpr std::uint64_t kYoungBytesPerEffort = 32;
constexpr std::uint64_t kFreshBytesPerEffort = 2;
// Programs may be waiting for References to be cleared. That takes a collection of all objects if the referent is old,
// and of the cluster if there are several nodes. So those come at the latest when the node has allocated so many times
// its live data, and its headroom.
constexpr std::uint64_t kMostYoungBytesPerLiveByte = 64;
constexpr std::uint64_t kMostHeadroomsAlone = 32;
constexpr unsigned kFirstPause = 2, kLongestPause = 16;
constexpr std::uint64_t kYoungHeadroomsUnderStress = 2;
constexpr std::uint64_t kHeadroomsAloneUnderStress = 4;

std::uint64_t minus(std::uint64_t amount, std::uint64_t part) { return amount - std::min(amount, part); }

}  // namespace

Pacer::Pacer(const base::Options& options)
    : nodes_(options.nodes),
      max_bytes_(options.max_heap_bytes),
      initial_bytes_(options.initial_heap_bytes),
      collects_often_(options.stress.collect_often) {
  settle(0);
}

std::uint64_t Pacer::headroom_for(std::uint64_t live_bytes) const {
  if (collects_often_) return std::max(kStressHeadroom, live_bytes / 8);
  return std::max({kLeastHeadroom, std::min(kSmallHeapFactor * live_bytes, kMostForSmallHeap), live_bytes,
                   minus(initial_bytes_ / nodes_, live_bytes)});
}

// If every node stays within this, -Xmx forces no collection of the cluster.
std::uint64_t Pacer::share_of_room() const {
  return minus(max_bytes_, others_live_bytes_ + truly_live_bytes_) / nodes_ * 3 / 4;
}

bool Pacer::has_room_of_its_own() const {
  return nodes_ > 1 && share_of_room() >= std::max(truly_live_bytes_, kMegabyte);
}

// The share holds whichever collection comes next. Or else a node's peak would depend on how the nodes race for -Xmx.
std::uint64_t Pacer::headroom() const {
  const std::uint64_t mean_live_bytes = (truly_live_bytes_ + others_live_bytes_) / nodes_;
  const std::uint64_t bytes =
      headroom_for(may_collect_alone() ? truly_live_bytes_ : std::max(truly_live_bytes_, mean_live_bytes));
  return has_room_of_its_own() ? std::min(bytes, share_of_room()) : bytes;
}

// This takes up headroom. Or else the peak would depend on which pages the other nodes happened to fetch.
std::uint64_t Pacer::unreclaimed_bytes() const {
  return collects_often_ ? 0 : minus(settled_bytes_, truly_live_bytes_) + idle_bytes_;
}

std::uint64_t Pacer::room() const { return minus(headroom(), promoted_bytes()); }

// Garbage that another node has seen survives a node's own collections, and so piles up.
bool Pacer::may_collect_alone() const {
  const std::uint64_t own_headroom = headroom_for(truly_live_bytes_);
  const std::uint64_t most_headrooms = collects_often_ ? kHeadroomsAloneUnderStress : kMostHeadroomsAlone;
  const bool is_overdue = allocated_alone_bytes_ >= most_headrooms * own_headroom;
  const std::uint64_t growth = minus(settled_bytes_, truly_live_bytes_);
  const bool has_piled_up = growth > std::max(truly_live_bytes_, kLeastHeadroom) / 8 ||
                            unreclaimed_bytes() > std::min(own_headroom, share_of_room()) / 2;
  return has_room_of_its_own() && !is_overdue && !has_piled_up;
}

void Pacer::plan(std::uint64_t young_effort, double surviving_part) {
  const std::uint64_t limit = std::min(headroom(), share_of_room());
  // Fresh memory is dear, and a program that builds its data is soon done with that. So the room doubles only once
  // young collections have cost as much as that will.
  effort_since_growth_ += young_effort;
  const std::uint64_t affordable =
      (effort_since_growth_ >= most_young_bytes_ / kFreshBytesPerEffort ? 2 : 1) * most_young_bytes_;
  const std::uint64_t for_effort = std::min(kYoungBytesPerEffort * young_effort, affordable);
  const std::uint64_t wanted =
      std::max({kLeastYoungBytes, for_effort, minus(initial_bytes_ / nodes_, own_live_bytes_)});
  if (std::min(wanted, limit) > most_young_bytes_) effort_since_growth_ = 0;
  most_young_bytes_ = std::max(most_young_bytes_, std::min(wanted, limit));
  const std::uint64_t young_bytes = std::min(wanted, minus(limit, promoted_bytes()));
  const auto survivors = static_cast<std::uint64_t>(surviving_part * static_cast<double>(young_bytes));
  const bool is_filling =
      promoted_bytes() + survivors > limit * 3 / 4 || limit < std::min(headroom(), kMegabyte) || pause_left_ != 0;
  const std::uint64_t period = collects_often_ ? kYoungHeadroomsUnderStress * limit
                                               : std::max(headroom(), kMostYoungBytesPerLiveByte * settled_bytes_);
  if (!is_filling && allocated_since_settled_ < period && (nodes_ == 1 || may_collect_alone())) {
    next_scope_ = Scope::young_objects;
    allowance_ = young_bytes;
  } else {
    next_scope_ = may_collect_alone() ? Scope::node : Scope::cluster;
    // Near -Xmx every collection is the cluster's, and those must be few.
    allowance_ = is_filling || (nodes_ > 1 && !has_room_of_its_own()) ? room() : young_bytes;
  }
}

void Pacer::on_young_collected(const YoungCollection& collection) {
  const std::uint64_t survivors = collection.own_live_bytes - own_live_bytes_;
  own_live_bytes_ = collection.own_live_bytes;
  allocated_since_settled_ += allowance_;
  allocated_alone_bytes_ += allowance_;
  // Much of what has survived since all objects were collected may be dead.
  const std::uint64_t old_bytes = settled_bytes_ != 0 ? settled_bytes_ : own_live_bytes_ - survivors;
  if (!collects_often_ && collection.card_bytes > std::max(old_bytes, kMegabyte))
    pause_left_ = pause_ = std::clamp(2 * pause_, kFirstPause, kLongestPause);
  plan(survivors + collection.root_effort,
       static_cast<double>(survivors) / static_cast<double>(collection.allocated_bytes + 1));
}

// How many young objects survive is not seen now, so a short round finds out.
void Pacer::settle(std::uint64_t own_live_bytes) {
  // Young collections that lasted until now have paid.
  if (pause_left_ == 0) pause_ = 0;
  if (pause_left_ != 0) --pause_left_;
  own_live_bytes_ = settled_bytes_ = own_live_bytes;
  allocated_since_settled_ = 0;
  plan(0, 0);
}

void Pacer::on_node_collected(std::uint64_t own_live_bytes) {
  allocated_alone_bytes_ += allowance_;
  settle(own_live_bytes);
}

void Pacer::on_cluster_collected(std::uint64_t own_live_bytes, std::uint64_t cluster_live_bytes) {
  truly_live_bytes_ = own_live_bytes;
  others_live_bytes_ = cluster_live_bytes - own_live_bytes;
  allocated_alone_bytes_ = idle_bytes_ = 0;
  settle(own_live_bytes);
}

}  // namespace cojvm::heap
