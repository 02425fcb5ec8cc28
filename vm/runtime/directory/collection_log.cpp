#include "vm/runtime/directory/collection_log.hpp"

#include <algorithm>

namespace cojvm::vm {
namespace {

constexpr std::size_t kMostQueued = 4096;

}  // namespace

void CollectionLog::note(const heap::CollectionReport& report) {
  const std::lock_guard lock(mutex_);
  Collection& last = last_[raw(Collection{report}.collector())];
  last = {report, last.number + 1, last.total_nanoseconds + report.ended_at - report.began_at};
  peak_bytes_ = std::max(peak_bytes_, report.bytes_before);
  if (!is_queueing_ || queue_.size() == kMostQueued) return;
  queue_.push_back(last);
  queue_filled_.notify_one();
}

Collection CollectionLog::last(Collector collector) {
  const std::lock_guard lock(mutex_);
  return last_[raw(collector)];
}

std::uint64_t CollectionLog::peak_bytes(std::uint64_t bytes_now) {
  const std::lock_guard lock(mutex_);
  return peak_bytes_ = std::max(peak_bytes_, bytes_now);
}

void CollectionLog::reset_peak_bytes() {
  const std::lock_guard lock(mutex_);
  peak_bytes_ = 0;
}

void CollectionLog::start_queueing() {
  const std::lock_guard lock(mutex_);
  is_queueing_ = true;
}

std::vector<Collection> CollectionLog::take(std::chrono::milliseconds patience) {
  std::unique_lock lock(mutex_);
  queue_filled_.wait_for(lock, patience, [&] { return !queue_.empty(); });
  return std::exchange(queue_, {});
}

}  // namespace cojvm::vm
