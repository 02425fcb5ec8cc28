#pragma once

#include <chrono>
#include <map>
#include <span>
#include <vector>

#include "vm/runtime/java_thread.hpp"

namespace cojvm::vm {

/// How a thread has spent an interval, in parts of it.
struct ThreadLoad {
  ThreadId thread;
  NodeId node;
  bool is_movable;
  /// On a processor, outside the protocols.
  double computing;
  /// Waiting for locks and calls.
  double delayed;
  /// Stands for a node's collections. They are work, but take the place of its threads, and so do not crowd them.
  bool is_collector = false;
};

enum class MoveReason : std::uint8_t { talks, computes, stress };

struct Move {
  ThreadId thread;
  NodeId from, to;
  MoveReason reason;
  /// As in a ThreadLoad, over the last few intervals.
  double computing = 0, delayed = 0;
};

/// Decides where threads should run. Those that mostly wait for other nodes are gathered on the first, where the I/O
/// is, if it can do all that they get done apart. Those that compete for a node's cores are spread to idler nodes. A
/// gathered thread shows no sign of what it would cost apart, so it is tried again, each time after a longer pause.
class Balancer {
 public:
  using Seconds = std::chrono::duration<double>;

  /// Takes how many cores each node may use.
  explicit Balancer(std::vector<unsigned> cores) : cores_(std::move(cores)), ready_threads_(cores_.size()) {}

  /// How many of the node's threads would use a core just now.
  void note_ready_threads(NodeId node, int count);

  /// Takes all threads that were active in the interval.
  std::vector<Move> decide(std::span<const ThreadLoad> loads, Seconds interval);
  void forget(ThreadId thread) { threads_.erase(thread); }

 private:
  struct History {
    /// Smoothed, and with the node to which it is on its way, if any.
    ThreadLoad load;
    /// Until then it is left where it was sent.
    Seconds settled_at{};
    Seconds spread_at{};
    /// How long it was to stay gathered, the last time.
    Seconds pause{};

    bool talks() const;
  };

  struct Gathering {
    std::vector<History*> talkers;
    /// The part of their time that it would save.
    double gain = 0;
  };

  void note(std::span<const ThreadLoad> loads, Seconds interval);
  /// No talkers unless that would change something, and pay.
  Gathering consider_gathering();
  void gather(const std::vector<History*>& talkers, std::vector<Move>& moves);
  /// By node: the threads that would use much of a core.
  std::vector<std::vector<History*>> busy_threads();
  double computing_on(NodeId node) const;
  /// How much of its cores the node's threads can have, which is less if other processes take some.
  double capacity_of(NodeId node) const;
  /// The moves that would even out the cores' load.
  std::vector<std::pair<History*, NodeId>> threads_to_spread();
  static Move send(History& history, NodeId to, MoveReason reason);

  std::vector<unsigned> cores_;
  std::vector<double> ready_threads_;  ///< By node, smoothed.
  std::map<ThreadId, History> threads_;
  Seconds now_{};
  Seconds loss_apart_{};
  /// How long spreading has seemed right.
  Seconds due_to_spread_{};
};

}  // namespace cojvm::vm
