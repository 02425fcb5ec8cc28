#pragma once

#include <memory>

#include "base/options.hpp"
#include "dsm/slice_owner.hpp"

namespace cojvm::dsm {

class DevicePages;

/// This process's place in the cluster: the shared address space, and messages to the other nodes.
class Node final : public SliceOwner {
 public:
  /// Maps the heap and, when there are several nodes, meets the others.
  explicit Node(const base::Options& options);
  ~Node() override;

  /// Starts delivering messages.
  void start();
  /// On the first node: ends every node, and makes `status` the launcher's exit status.
  [[noreturn]] void exit_cluster(int status);

  /// The nodes that see the same GPUs as this one, and its position among them.
  unsigned nodes_on_gpus() const;
  unsigned rank_on_gpus() const;
  /// As `nano_time`, for the time since 1970, which is that of the first host's system clock.
  std::chrono::nanoseconds wall_time() const;

  /// Made on first use, since a single node then starts to catch faults.
  DevicePages& device_pages();
  /// Whether the heap's pages may be protected, so that a system call on them would fail.
  bool protects_pages() const;

  // Messenger.
  void set_handler(Channel channel, InFaultHandler safety, Handler handler) override;
  void send(NodeId to, Channel channel, base::Bytes payload, Ordering ordering) override;
  void send_with_page(NodeId to, Channel channel, base::Bytes payload, std::uintptr_t address) override;
  void acquire_deferred() override;
  std::uint64_t messages_sent(Channel channel) const override;
  void call_at(Clock::time_point time, std::function<void()> action) override;
  Clock::time_point now() const override { return Clock::now(); }
  void help_until(const std::function<bool()>& is_done) override;

  // SliceOwner.
  unsigned cluster_cores() const override;
  std::int64_t nano_time() const override;
  void set_split_finder(SplitFinder finder) override;
  void allocate_pages(AddressRange pages, hlrc::PageKind kind) override;
  void free_pages(std::span<const AddressRange> pages) override;
  std::vector<AddressRange> free_unshared_pages(std::span<const AddressRange> pages) override;
  void drop_pages(AddressRange pages) override;
  void drop_second_mappings() override;
  void pin_homes() override;
  void unpin_homes() override;
  void set_seal_listener(std::function<void()> listener) override;
  std::vector<std::uintptr_t> take_pages_to_seal() override;
  void seal_pages(std::vector<SealedPage> pages) override;
  void send_guests_home() override;
  void unseal_all() override;
  std::size_t note_escapes_in_guests() override;
  std::vector<std::uintptr_t> escaped_addresses(std::size_t skip) override;
  std::size_t forget_escapes(std::size_t first, std::size_t end,
                             const std::function<bool(std::uintptr_t)>& is_dead) override;

 private:
  struct State;
  explicit Node(std::unique_ptr<State> state);

  std::unique_ptr<State> state_;
};

}  // namespace cojvm::dsm
