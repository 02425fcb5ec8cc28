#pragma once

#include <chrono>
#include <condition_variable>
#include <mutex>

#include "heap/heap.hpp"

namespace cojvm::vm {

enum class Collector : std::uint8_t { cluster, node };

struct Collection {
  heap::CollectionReport report{};
  std::int64_t number = 0;             ///< Among its collector's, from one.
  std::int64_t total_nanoseconds = 0;  ///< Of all those, up to this one.

  Collector collector() const { return report.is_of_whole_heap() ? Collector::cluster : Collector::node; }
};

/// The collections on all nodes.
class CollectionLog {
 public:
  /// A message handler may call it.
  void note(const heap::CollectionReport& report);
  /// Its number is zero if there has been none.
  Collection last(Collector collector);

  /// The most that the heap has held, at a collection or a call of this function, since the last reset.
  std::uint64_t peak_bytes(std::uint64_t bytes_now);
  void reset_peak_bytes();

  /// From now on collections are kept until they are taken, unless very many pile up.
  void start_queueing();
  /// Oldest first. Waits a while if there are none.
  std::vector<Collection> take(std::chrono::milliseconds patience);

 private:
  std::mutex mutex_;
  std::array<Collection, 2> last_;
  std::uint64_t peak_bytes_ = 0;
  bool is_queueing_ = false;
  std::vector<Collection> queue_;
  std::condition_variable queue_filled_;
};

}  // namespace cojvm::vm
