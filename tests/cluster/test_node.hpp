#pragma once

#include <gtest/gtest.h>

#include <atomic>
#include <condition_variable>

#include "dsm/node.hpp"
#include "monitors/monitors.hpp"

// These tests run the layers below the VM for real, as one process or under mpirun. Every node runs every test.

namespace cojvm::test {

using heap::Mutator;
using heap::Object;

inline constexpr std::uint64_t kHeapBytes = std::uint64_t{64} << 20;

/// The one class of plain objects. A Reference uses `left` for its referent and `right` for `next`.
struct Cell : Object {
  heap::SlotOf<Cell> left;
  heap::SlotOf<Cell> right;
  std::int64_t value;
};

class TestNode final : heap::Client {
 public:
  using Body = std::function<void(Mutator&)>;

  explicit TestNode(const base::Options& options);

  unsigned self() const { return raw(node.self()); }
  unsigned count() const { return node.node_count(); }
  unsigned last() const { return count() - 1; }

  // These are collective, and start and end with a barrier that synchronizes. The threads are new each time, so no
  // stale reference stays on a stack.
  void on_node(unsigned where, const Body& body);
  void on_each_node(const Body& body);
  /// `body` gets the thread's number in the cluster.
  void in_threads(unsigned per_node, const std::function<void(Mutator&, unsigned)>& body);
  /// Whether `value` is true on any node.
  bool barrier(bool value = false);

  /// Slots of an array that every node has as a root. They are cleared before each test.
  template <typename T = Cell>
  heap::SlotOf<T>& shared(unsigned slot) {
    return board_.load()->elements<T*>()[slot];
  }
  void clear_shared();

  const base::Options options;
  dsm::Node node;
  threads::Registry threads{node};
  heap::Heap heap;
  monitors::Monitors monitors;
  std::atomic<int> cleared_notifications = 0;

 private:
  const heap::Shape& shape_of(ClassId id) override { return shapes_.at(raw(id)); }
  void visit_roots(const std::function<void(Object*)>& visit) override { visit(board_); }
  void references_cleared() override { ++cleared_notifications; }

  std::vector<heap::Shape> shapes_;
  std::atomic<Object*> board_ = nullptr;
  std::mutex mutex_;
  std::condition_variable arrived_;
  std::vector<std::vector<bool>> barrier_values_;  // By node, by barrier.
  std::size_t barriers_ = 0;
};

TestNode& cluster();

/// These return null when the heap is full.
Cell* new_cell(Mutator& thread, std::int64_t value = 0, Cell* left = nullptr);
Cell* new_reference(Mutator& thread, heap::ReferenceStrength strength, Cell* referent);
Object* new_array(Mutator& thread, heap::Content content, std::int32_t length);

/// Runs `operation` on `field` as a volatile access.
template <typename T, typename Operation>
auto access(Mutator& thread, T& field, monitors::Access kind, Operation operation) {
  thread.poll();
  cluster().monitors.begin_access(thread, &field, kind);
  const auto result = operation(std::atomic_ref<T>(field));
  cluster().monitors.end_access(thread);
  return result;
}

template <typename T, typename Operation>
auto access(Mutator& thread, heap::SlotOf<T>& slot, monitors::Access kind, Operation operation) {
  return access(thread, slot.without_barrier(), kind, [&](auto atomic) {
    heap::dirty_card(&slot);
    return operation(atomic);
  });
}

template <typename T>
auto load(Mutator& thread, T& field) {
  return access(thread, field, monitors::Access::read, [](auto atomic) { return atomic.load(); });
}

template <typename T>
void store(Mutator& thread, T& field, decltype(load(thread, field)) value) {
  access(thread, field, monitors::Access::write, [&](auto atomic) { return atomic.exchange(value); });
}

class Synchronized {
 public:
  Synchronized(Mutator& thread, Object* object) : thread_(thread), object_(object) {
    thread.poll();
    cluster().monitors.enter(thread, object);
  }
  ~Synchronized() { EXPECT_TRUE(cluster().monitors.exit(thread_, object_)); }
  Synchronized(const Synchronized&) = delete;
  Synchronized& operator=(const Synchronized&) = delete;

 private:
  Mutator& thread_;
  Object* object_;
};

std::uint64_t counter(const std::string& name);

}  // namespace cojvm::test
