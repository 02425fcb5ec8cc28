#include "vm/runtime/directory/collection_log.hpp"

#include <condition_variable>
#include <mutex>

#include "vm/runtime/vm.hpp"

namespace cojvm::vm {
namespace {

constexpr std::size_t kMostQueued = 4096;

struct Log {
  std::mutex mutex;  ///< A handler takes it.
  std::array<Collection, 2> last;
  std::uint64_t peak_bytes = 0;
  bool is_queueing = false;
  std::vector<Collection> queue;
  std::condition_variable queue_filled;
};

/// Never destroyed, since a thread waits on it to the end.
Log& the_log() {
  static Log& log = *new Log;
  return log;
}

void note(const heap::CollectionReport& report) {
  Log& log = the_log();
  const std::lock_guard lock(log.mutex);
  Collection& last = log.last[raw(Collection{report}.collector())];
  last = {report, last.number + 1, last.total_nanoseconds + report.ended_at - report.began_at};
  log.peak_bytes = std::max(log.peak_bytes, report.bytes_before);
  if (!log.is_queueing || log.queue.size() == kMostQueued) return;
  log.queue.push_back(last);
  log.queue_filled.notify_one();
}

}  // namespace

void start_collection_log() { the_vm.heap->report_collections(note); }

Collection last_collection(Collector collector) {
  const std::lock_guard lock(the_log().mutex);
  return the_log().last[raw(collector)];
}

std::uint64_t peak_heap_bytes(std::uint64_t bytes_now) {
  const std::lock_guard lock(the_log().mutex);
  return the_log().peak_bytes = std::max(the_log().peak_bytes, bytes_now);
}

void reset_peak_heap_bytes() {
  const std::lock_guard lock(the_log().mutex);
  the_log().peak_bytes = 0;
}

void queue_collections() {
  const std::lock_guard lock(the_log().mutex);
  the_log().is_queueing = true;
}

std::vector<Collection> take_collections(std::chrono::milliseconds patience) {
  Log& log = the_log();
  std::unique_lock lock(log.mutex);
  log.queue_filled.wait_for(lock, patience, [&] { return !log.queue.empty(); });
  return std::exchange(log.queue, {});
}

}  // namespace cojvm::vm
