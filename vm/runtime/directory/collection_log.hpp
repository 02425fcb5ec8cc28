#pragma once

// The first node's record of the collections on all nodes.

#include <chrono>

#include "heap/heap.hpp"

namespace cojvm::vm {

enum class Collector : std::uint8_t { cluster, node };

struct Collection {
  heap::CollectionReport report{};
  std::int64_t number = 0;             ///< Among its collector's, from one.
  std::int64_t total_nanoseconds = 0;  ///< Of all those, up to this one.

  Collector collector() const {
    return report.kind == heap::CollectionReport::Kind::of_node ? Collector::node : Collector::cluster;
  }
};

void start_collection_log();
/// Its number is zero if there has been none.
Collection last_collection(Collector collector);

/// The most that the heap has held, at a collection or a call of this function, since the last reset.
std::uint64_t peak_heap_bytes(std::uint64_t bytes_now);
void reset_peak_heap_bytes();

/// From now on collections are kept until they are taken, unless very many pile up.
void queue_collections();
/// Oldest first. Waits a while if there are none.
std::vector<Collection> take_collections(std::chrono::milliseconds patience);

}  // namespace cojvm::vm
