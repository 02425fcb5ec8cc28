#pragma once

#include <chrono>
#include <cstdint>
#include <functional>
#include <memory>
#include <span>

#include "base/ids.hpp"
#include "base/options.hpp"
#include "base/wire.hpp"
#include "hlrc/types.hpp"

namespace cojvm::dsm {

/// The heap's address on every node.
inline constexpr std::uintptr_t kHeapBase = 0x2000'0000'0000;
/// The unit of coherence.
inline constexpr std::size_t kPageBytes = 4096;

struct AddressRange {
  std::uintptr_t begin = 0;
  std::uintptr_t end = 0;

  std::size_t size() const { return end - begin; }
  bool contains(std::uintptr_t address) const { return address - begin < size(); }
};

/// Each layer above has its own stream of messages.
enum class Channel : std::uint8_t { heap, monitors, barriers, vm, watchdog };

using hlrc::Ordering;

/// Runs on the protocol thread or a helper, one at a time. It must neither block nor touch the heap.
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

  /// The whole heap, and the part of it from which this node allocates. Slices are equal, and a power of two in size.
  AddressRange heap_range() const;
  AddressRange own_slice() const;
  NodeId owner_of(std::uintptr_t address) const;

  /// Tells the protocol what whole pages of the own slice are about to hold.
  void allocate_pages(AddressRange pages, hlrc::PageKind kind);
  /// Withdraws other nodes' copies of whole pages of the own slice. Every node must have stopped homes from moving, and
  /// no node may use the pages again until it has handled a later message from this one.
  void free_pages(std::span<const AddressRange> pages);
  /// Frees those of the pages that no other node has had, and returns the others, in the same order.
  std::vector<AddressRange> free_unshared_pages(std::span<const AddressRange> pages);
  /// Turning it off waits for a move that this node has begun.
  void let_homes_move(bool allowed);
  /// Gives the memory of free pages back to the system, leaving zeros.
  void drop_pages(AddressRange pages);

  /// With several nodes: sends off the node's writes, and lists the addresses in the own slice that other nodes may
  /// know, because they were in a page, diff or message that left. The list only grows; this leaves out the first
  /// `skip`.
  std::vector<std::uintptr_t> escaped_addresses(std::size_t skip);
  void forget_escapes(const std::function<bool(std::uintptr_t)>& is_dead);

  /// With several nodes, for a copy of whole pages that is kept outside the heap: the pages, which must each have a
  /// live object in them, become readable here, and are watched from now on. May fault and wait.
  void watch_pages(AddressRange pages);
  /// True only if a thread of this node would read in all these pages what it would have when they were last watched.
  /// A write here, or one elsewhere of which this node has learnt, ends a watch; so may the cache's needs.
  bool are_unchanged(AddressRange pages) const;

  /// Call for every channel before `start`.
  void set_handler(Channel channel, Handler handler);
  /// Starts delivering messages.
  void start();
  /// Queues a message for another node and returns at once; any thread may call it, handlers too. Messages from one
  /// node to another are handled in the order sent.
  void send(NodeId to, Channel channel, base::Bytes payload, Ordering ordering);
  /// Synchronizes. The receiver is about to use `address`, so its page may travel along.
  void send_with_page(NodeId to, Channel channel, base::Bytes payload, std::uintptr_t address);
  /// Completes the deferred messages that have been handled here.
  void acquire_deferred();
  std::uint64_t messages_sent(Channel channel) const;
  /// With several nodes: runs `action` then, under the rules for a Handler.
  void call_at(std::chrono::steady_clock::time_point time, std::function<void()> action);

  /// For a thread that is about to sleep until a message has had its effect: does the protocol thread's work for a
  /// moment, which saves waking both. May return before `is_done`. The caller holds no lock that a handler takes.
  void help_until(const std::function<bool()>& is_done);

  /// A monotonic clock that never runs backwards along a happens-before edge.
  std::int64_t nano_time() const;
  /// The same for the time since 1970, which is that of the first host's system clock.
  std::chrono::nanoseconds wall_time() const;

  /// On the first node: ends every node, and makes `status` the launcher's exit status.
  [[noreturn]] void exit_cluster(int status);

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace cojvm::dsm
