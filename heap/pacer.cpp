#include "heap/pacer.hpp"

#include <algorithm>

namespace cojvm::heap {
namespace {

constexpr std::uint64_t kMegabyte = 1 << 20;
constexpr std::uint64_t kLeastAllowance = 64 * kMegabyte;
constexpr std::uint64_t kStressAllowance = kMegabyte / 4;
// Marking costs in proportion to the live data. A small heap can afford a large multiple of that as its allowance.
constexpr std::uint64_t kSmallHeapFactor = 8;
constexpr std::uint64_t kMostForSmallHeap = 256 * kMegabyte;
// Only a collection of the cluster clears References, and programs may be waiting for that.
constexpr unsigned kMostNodeCollections = 32;
constexpr unsigned kMostNodeCollectionsUnderStress = 3;

std::uint64_t minus(std::uint64_t amount, std::uint64_t part) { return amount - std::min(amount, part); }

}  // namespace

Pacer::Pacer(const base::Options& options)
    : nodes_(options.nodes),
      max_bytes_(options.max_heap_bytes),
      initial_bytes_(options.initial_heap_bytes),
      collects_often_(options.stress.collect_often) {}

std::uint64_t Pacer::allowance_for(std::uint64_t live_bytes) const {
  if (collects_often_) return std::max(kStressAllowance, live_bytes / 8);
  return std::max({kLeastAllowance, std::min(kSmallHeapFactor * live_bytes, kMostForSmallHeap), live_bytes,
                   minus(initial_bytes_ / nodes_, live_bytes)});
}

// If every node stays within this, -Xmx forces no collection of the cluster.
std::uint64_t Pacer::share_of_room() const { return minus(max_bytes_, cluster_live_bytes()) / nodes_ * 3 / 4; }

bool Pacer::has_room_of_its_own() const {
  return nodes_ > 1 && share_of_room() >= std::max(own_live_bytes_, kMegabyte);
}

// The share holds for either kind of collection. Or else a node's peak would depend on how the nodes race for -Xmx.
std::uint64_t Pacer::allowance() const {
  const std::uint64_t mean_live_bytes = (truly_live_bytes_ + others_live_bytes_) / nodes_;
  const std::uint64_t bytes =
      allowance_for(may_collect_alone() ? truly_live_bytes_ : std::max(truly_live_bytes_, mean_live_bytes));
  return has_room_of_its_own() ? std::min(bytes, share_of_room()) : bytes;
}

// Garbage that another node has seen survives a node's own collections, and so piles up.
bool Pacer::may_collect_alone() const {
  const unsigned most_in_a_row = collects_often_ ? kMostNodeCollectionsUnderStress : kMostNodeCollections;
  const std::uint64_t growth = minus(own_live_bytes_, truly_live_bytes_);
  const bool has_piled_up = growth > std::max(truly_live_bytes_, kLeastAllowance) / 8;
  return has_room_of_its_own() && node_collections_ < most_in_a_row && !has_piled_up;
}

void Pacer::on_node_collected(std::uint64_t own_live_bytes) {
  own_live_bytes_ = own_live_bytes;
  ++node_collections_;
}

void Pacer::on_cluster_collected(std::uint64_t own_live_bytes, std::uint64_t cluster_live_bytes) {
  own_live_bytes_ = truly_live_bytes_ = own_live_bytes;
  others_live_bytes_ = cluster_live_bytes - own_live_bytes;
  node_collections_ = 0;
}

}  // namespace cojvm::heap
