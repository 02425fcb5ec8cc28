#pragma once

#include <cstdint>
#include <functional>
#include <memory>

#include "base/ids.hpp"
#include "base/options.hpp"
#include "base/wire.hpp"

namespace cojvm::dsm {

/// The heap's address on every node.
inline constexpr std::uintptr_t kHeapBase = 0x2000'0000'0000;

/// Each layer above has its own stream of messages.
enum class Channel : std::uint8_t { heap, monitors, vm, gpu };

enum class Ordering : std::uint8_t {
  plain,
  /// A release on the sender and an acquire on the receiver: all that happened before `send` is visible by the time
  /// the handler runs.
  synchronizing,
};

/// Runs on the protocol thread, so it must neither block nor touch the heap.
using Handler = std::function<void(NodeId from, base::ByteView payload)>;

/// This process's place in the cluster: the shared address space, and messages to the other nodes.
class Node {
 public:
  /// Maps the heap and, when there are several nodes, meets the others.
  explicit Node(const base::Options& options);
  ~Node();

  NodeId self() const;
  unsigned node_count() const;
  /// The cluster's cores, each counted once, and at least one per node.
  unsigned cluster_cores() const;
  /// The nodes that share this host, and this node's position among them.
  unsigned nodes_on_host() const;
  unsigned rank_on_host() const;

  /// Call for every channel before `start`.
  void set_handler(Channel channel, Handler handler);
  /// Starts delivering messages.
  void start();
  /// Queues a message for another node and returns at once; any thread may call it, handlers too. Messages from one
  /// node to another are handled in the order sent.
  void send(NodeId to, Channel channel, base::Bytes payload, Ordering ordering);

  /// A monotonic clock that never runs backwards along a happens-before edge.
  std::int64_t nano_time() const;

  /// On the first node: ends every node, and makes `status` the launcher's exit status.
  [[noreturn]] void exit_cluster(int status);

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace cojvm::dsm
