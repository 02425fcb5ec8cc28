#include "heap/budget.hpp"

#include <algorithm>
#include <utility>

namespace cojvm::heap {
namespace {

constexpr std::uint64_t kKilobyte = 1024;
constexpr std::uint64_t kMinPortion = 32 * kKilobyte;
constexpr std::uint64_t kMaxPortion = 8 * kKilobyte * kKilobyte;

}  // namespace

Budget::Budget(const base::Options& options) : max_bytes_(options.max_heap_bytes), nodes_(options.nodes) {
  set_remaining(max_bytes_);
}

void Budget::set_remaining(std::uint64_t bytes) {
  remaining_ = bytes;
  portion_ = std::clamp(bytes / 16 / nodes_, kMinPortion, kMaxPortion);
}

Budget::Decisions Budget::on_suggestion(std::uint64_t collections_seen) {
  Decisions decisions;
  is_suggested_ |= collections_seen >= started_;
  if (is_suggested_ && !collecting_) start_collection(SoftReferences::keep, decisions);
  return decisions;
}

Budget::Decisions Budget::on_request(NodeId from, Request request) {
  Decisions decisions;
  if (!collecting_ && request.bytes != 0 && request.bytes <= remaining_) {
    const std::uint64_t lent = std::min(std::max(request.bytes, portion_), remaining_);
    remaining_ -= lent;
    decisions.answers.emplace_back(from, Answer{request.ticket, lent});
    return decisions;
  }
  waiters_.push_back({from, request});
  if (!collecting_) start_collection(SoftReferences::keep, decisions);
  return decisions;
}

Budget::Decisions Budget::on_collected(std::uint64_t live_bytes) {
  Decisions decisions;
  collecting_ = false;
  std::uint64_t room = max_bytes_ - std::min(max_bytes_, live_bytes);
  bool short_of_memory = false;
  for (const Waiter& waiter : std::exchange(waiters_, {})) {
    const std::uint64_t bytes = waiter.request.bytes;
    const bool fits = bytes != 0 && bytes <= room;
    const bool tried_all = waiter.saw_start && (bytes == 0 || soft_references_ == SoftReferences::clear);
    if (fits) room -= bytes;
    if (fits || tried_all) {
      decisions.answers.emplace_back(waiter.node, Answer{waiter.request.ticket, fits ? bytes : 0});
    } else {
      waiters_.push_back(waiter);
      short_of_memory |= bytes != 0;
    }
  }
  set_remaining(room);
  if (!waiters_.empty() || is_suggested_) {
    start_collection(short_of_memory ? SoftReferences::clear : SoftReferences::keep, decisions);
  }
  return decisions;
}

void Budget::start_collection(SoftReferences soft_references, Decisions& decisions) {
  collecting_ = true;
  is_suggested_ = false;
  ++started_;
  soft_references_ = soft_references;
  for (Waiter& waiter : waiters_) waiter.saw_start = true;
  decisions.collect = true;
  decisions.soft_references = soft_references;
}

}  // namespace cojvm::heap
