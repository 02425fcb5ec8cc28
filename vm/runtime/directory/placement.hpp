#pragma once

#include <array>
#include <condition_variable>
#include <map>
#include <mutex>
#include <vector>

#include "vm/model/value.hpp"

namespace cojvm::vm {

enum class ThreadRole : std::uint8_t {
  /// One of the JDK's or the VM's own. It stays on the first node, and does not count as load.
  service,
  program,
};

/// The cluster's live threads, by their Thread objects, which it retains; and where they run.
class Placement {
 public:
  struct Counts {
    std::uint64_t started;
    unsigned live, peak, daemons;
  };

  /// For a thread that is about to start. A program's thread goes to the node with the fewest of them.
  NodeId place(Object* thread_object, ThreadRole role, bool is_daemon);
  /// For one that runs already.
  void add(Object* thread_object, NodeId node, ThreadRole role, bool is_daemon);
  void remove(Object* thread_object);
  void relocate(Object* thread_object, NodeId node);
  unsigned program_threads();

  void wait_for_non_daemons();
  /// Oldest first. The caller must reach no safepoint before it has stored them.
  std::vector<Object*> live_threads();
  Counts counts();
  void reset_peak();

 private:
  struct Place {
    std::uint64_t serial;
    NodeId node;
    ThreadRole role;
    bool is_daemon;
  };

  /// Needs the lock.
  void enter(Object* thread_object, NodeId node, ThreadRole role, bool is_daemon);

  std::mutex mutex_;
  std::condition_variable only_daemons_left_;
  std::map<Object*, Place> threads_;
  std::array<unsigned, kMaxNodes> loads_{};
  unsigned non_daemons_ = 0;
  unsigned peak_ = 0;
  std::uint64_t started_ = 0;
};

}  // namespace cojvm::vm
