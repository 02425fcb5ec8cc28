#pragma once

#include <cstddef>
#include <functional>
#include <memory>
#include <vector>

#include "base/options.hpp"
#include "dsm/node.hpp"
#include "heap/object.hpp"
#include "threads/thread.hpp"

namespace cojvm::heap {

class Heap;

/// What the collector asks of the layers above. Called while the node's threads are stopped.
class Client {
 public:
  virtual ~Client() = default;
  /// For classes of objects that this node allocated.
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
  ~Mutator();

  /// A zeroed object of `bytes` bytes, header included, with its header filled in. Null when the heap is full even
  /// after a collection that cleared soft references. A safepoint.
  Object* allocate(ClassId class_id, std::int32_t length, std::size_t bytes, Content content);
};

/// This node's slice of the cluster's heap, and its part in collections. Objects never move.
class Heap {
 public:
  Heap(const base::Options& options, dsm::Node& node, threads::Registry& threads);
  ~Heap();

  /// Call before the first allocation.
  void set_client(Client& client);

  /// Runs a cluster-wide collection. Messages sent before it stopped the threads are handled before roots are scanned.
  void collect(Mutator& caller);

  /// On the first node: the References, from the whole cluster, that collections have cleared (or, for finalizers,
  /// found due) since the last call. They are roots until taken.
  std::vector<Object*> take_cleared_references();
  bool has_cleared_references();

  /// As in java.lang.Runtime.
  std::uint64_t max_bytes() const;
  std::uint64_t total_bytes() const;
  std::uint64_t free_bytes() const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace cojvm::heap
