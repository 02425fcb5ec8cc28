#pragma once

#include <array>
#include <cstddef>
#include <functional>
#include <memory>
#include <utility>
#include <vector>

#include "base/options.hpp"
#include "dsm/slice_owner.hpp"
#include "heap/object.hpp"
#include "threads/thread.hpp"

namespace cojvm::heap {

class Heap;
class WeakClient;

/// No two objects have bytes in one granule. Those that share pages start on one.
inline constexpr std::size_t kGranuleBytes = 16;
inline constexpr std::size_t kContentKinds = raw(Content::references) + 1;

/// What starts at a granule. An object reaches to the next granule that starts something. Marks stay between
/// collections, so there an object is marked if it is old.
enum class Granule : std::uint8_t { nothing, object, marked_object, gap };

constexpr bool starts_object(Granule granule) {
  return granule == Granule::object || granule == Granule::marked_object;
}

/// A thread's memory is cleared this much at a time.
inline constexpr std::size_t kBufferBytes = std::size_t{32} * 1024;

/// Survivors with only small holes between them. One thread takes them all, and finds the holes in the granule table.
struct Sieve {
  dsm::AddressRange range;
  std::size_t free_bytes = 0;
};

/// Memory that one thread hands out. It is zeroed up to `limit`.
struct AllocationBuffer {
  std::uintptr_t cursor = 0;
  std::uintptr_t limit = 0;
  std::uintptr_t end = 0;
  /// If the buffer is a hole of a sieve: the rest of that. The holes that were passed over still count as free.
  Sieve sieve;
  /// Since the last collection.
  std::size_t refills = 0;
};

/// Tells whether any part of a range in this node's slice belongs to an object that survives the collection.
using LivenessTest = std::function<bool(dsm::AddressRange)>;

struct CollectionReport {
  enum class Kind : std::uint64_t { of_young_objects, of_node, of_cluster, of_cluster_on_request };
  Kind kind;
  std::int64_t began_at, ended_at;  ///< By SliceOwner::nano_time.
  /// In the whole heap. A node that collects alone goes by what it last knew of the others.
  std::uint64_t bytes_before, bytes_after;

  bool is_of_whole_heap() const { return kind >= Kind::of_cluster; }
};

/// What the collector asks of the layers above. Called while the node's threads are stopped, on the collector's own
/// thread, which is no threads::Thread. It may read the heap.
class Client {
 public:
  virtual ~Client() = default;
  /// For classes of objects that this node allocated; on the first node, for all. Also called at any time under the
  /// protocol's lock, so it must neither wait nor touch the heap.
  virtual const Shape& shape_of(ClassId id) = 0;
  /// Reports the node's roots other than stacks and registers. They may be null, or lie in any node's slice.
  virtual void visit_roots(const std::function<void(Object*)>& visit) = 0;
  /// On the first node: `Heap::take_cleared_references` has something new. Must not block.
  virtual void references_cleared() = 0;
};

/// A thread that allocates.
class Mutator : public threads::Thread {
 public:
  Mutator(threads::Registry& registry, Heap& heap);
  ~Mutator() override;

  /// A zeroed object of `bytes` bytes, header included, with its header filled in. Null when the heap is full even
  /// after a collection that cleared soft references. A safepoint.
  Object* allocate(ClassId class_id, std::int32_t length, std::size_t bytes, Content content) {
    std::uintptr_t address = bump(in_granules(bytes), content);
    if (address == 0) [[unlikely]]
      address = allocate_slow(in_granules(bytes), content);
    return address != 0 ? make_object(address, class_id, length) : nullptr;
  }
  /// As `allocate`, for an array of any size whose elements are to start on a page, and share none.
  Object* allocate_apart(ClassId class_id, std::int32_t length, std::size_t bytes, Content content);
  /// Whether `allocate` would be no safepoint.
  bool has_room(std::size_t bytes, Content content) const {
    return in_granules(bytes) <= buffers[raw(content)].limit - buffers[raw(content)].cursor;
  }
  /// For a small object that the program has made already, as far as it can tell: goes beyond -Xmx rather than fail.
  /// No safepoint.
  Object* allocate_overdue(ClassId class_id, std::int32_t length, std::size_t bytes, Content content);

  /// In the thread's whole life. Others may ask while it is stopped.
  std::uint64_t allocated_bytes() const { return handed_bytes_ - room_in_buffers(); }

  /// Public for compiled code that allocates inline. The table's address is biased for indexing as above.
  std::array<AllocationBuffer, kContentKinds> buffers;
  const std::uintptr_t granule_table;

 private:
  friend class Heap;

  static std::size_t in_granules(std::size_t bytes) { return (bytes + kGranuleBytes - 1) & ~(kGranuleBytes - 1); }

  std::uintptr_t bump(std::size_t bytes, Content content) {
    std::uintptr_t& cursor = buffers[raw(content)].cursor;
    return has_room(bytes, content) ? std::exchange(cursor, cursor + bytes) : 0;
  }
  std::uintptr_t allocate_slow(std::size_t bytes, Content content);
  std::size_t room_in_buffers() const;

  Object* make_object(std::uintptr_t address, ClassId class_id, std::int32_t length) const {
    *reinterpret_cast<Granule*>(granule_table + address / kGranuleBytes) = Granule::object;
    auto* object = reinterpret_cast<Object*>(address);
    *object = {class_id, length};
    return object;
  }

  Heap& heap_;
  std::uint64_t handed_bytes_ = 0;  ///< What it has allocated, and the room in its buffers.
};

/// This node's slice of the cluster's heap, and its part in collections. Objects never move.
class Heap {
 public:
  Heap(const base::Options& options, dsm::SliceOwner& node, threads::Registry& threads);
  ~Heap();

  /// Call before the first allocation.
  void set_client(Client& client);
  /// The same; on all nodes or on none.
  void set_weak_client(WeakClient& client);

  /// `observer` runs in every collection, once the survivors are known. Call before the first allocation.
  void observe_collections(std::function<void(const LivenessTest&)> observer);
  /// The same, but only in collections of the whole cluster: no others free what another node has known. Messages that
  /// the observer sends are handled before their receivers' threads go on.
  void observe_cluster_collections(std::function<void(const LivenessTest&)> observer);

  /// On the first node, `listener` hears of every node's collections once they are over. It follows the rules for a
  /// dsm::Handler. Call before the first allocation.
  void report_collections(std::function<void(const CollectionReport&)> listener);

  /// Runs a cluster-wide collection. Messages sent before it stopped the threads are handled before roots are scanned.
  void collect(Mutator& caller);
  /// Asks for one, and does not wait.
  void suggest_collection();

  /// On the first node: the References, from the whole cluster, that collections have cleared (or, for finalizers,
  /// found due) since the last call. They are roots until taken.
  std::vector<Object*> take_cleared_references();
  bool has_cleared_references();

  /// For diagnosis, on a running thread: the object of this node's slice that covers an address, or null.
  Object* object_at(std::uintptr_t address) const;
  /// While the node's threads are stopped: shows all objects of its slice, dead ones too.
  void visit_objects(const std::function<void(Object*)>& visit) const;

  /// What this node's objects take up, dead ones and the threads' buffers too.
  std::uint64_t own_used_bytes() const;
  /// As in java.lang.Runtime.
  std::uint64_t max_bytes() const;
  std::uint64_t total_bytes() const;
  std::uint64_t free_bytes() const;

 private:
  friend class Mutator;
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace cojvm::heap
