#pragma once

#include <ucp/api/ucp.h>

#include <map>
#include <memory>
#include <optional>
#include <vector>

#include "base/ids.hpp"
#include "base/wire.hpp"
#include "dsm/cluster_clock.hpp"
#include "dsm/route.hpp"
#include "dsm/wire_up.hpp"

namespace cojvm::dsm {

/// Ordered messages between nodes, as UCX active messages, from which all but the job's nodes are shut out.
/// Calls must not overlap, but may come from any thread.
class Transport {
 public:
  /// Unlike a vector, it is not cleared first.
  struct Buffer {
    explicit Buffer(std::size_t size) : bytes(std::make_shared_for_overwrite<std::uint8_t[]>(size)), size(size) {}
    base::ByteView view() const { return {bytes.get(), size}; }

    std::shared_ptr<std::uint8_t[]> bytes;
    std::size_t size;
  };
  struct Message {
    NodeId from;
    ClusterClock::Reading sent_at;
    Buffer buffer;
  };

  /// Of the active messages, which all have one id.
  struct Header {
    std::uint64_t password;
    std::uint64_t sequence : 56;
    std::uint64_t from : 8;
    ClusterClock::Reading sent_at;
  };
  static constexpr unsigned kMessageId = 0;

  /// Collective.
  Transport(const WireUp& wire_up, bool several_hosts);
  ~Transport();
  Transport(const Transport&) = delete;
  Transport& operator=(const Transport&) = delete;

  void send(NodeId to, const ClusterClock::Reading& now, base::Bytes bytes);
  /// Moves transfers along and appends the messages that have arrived. False if nothing happened.
  bool progress(std::vector<Message>& arrived);
  /// Transfers that need `progress` to finish, and might not make `event_descriptor` ready.
  bool has_transfers() const { return transfers_ != 0; }
  /// True if `event_descriptor` will turn readable when there is more to do; false if there already is.
  bool arm();
  int event_descriptor() const { return event_descriptor_; }
  /// The transports and devices that UCX has chosen, such as "tcp/eth0".
  std::string route_to(NodeId node) const { return describe_route(peers_[raw(node)].endpoint); }
  /// From now on, losing a peer is no error.
  void expect_disconnects();

 private:
  template <typename Content>
  struct Transfer {
    Transport& transport;
    Header header;
    Content content;
  };
  struct Peer {
    ucp_ep_h endpoint = nullptr;
    std::uint64_t sent = 0;
    std::uint64_t received = 0;
    /// UCX may finish a short message before an earlier long one.
    std::map<std::uint64_t, Message> early;
  };

  static ucs_status_t on_message(void* self, const void* header, std::size_t header_bytes, void* data, std::size_t size,
                                 const ucp_am_recv_param_t* attributes);
  static void on_sent(void* request, ucs_status_t status, void* transfer);
  static void on_pulled(void* request, ucs_status_t status, std::size_t size, void* transfer);
  void pull(const Header& header, void* descriptor, std::size_t size);
  void accept(const Header& header, Buffer buffer);
  void check_transfer(ucs_status_t status) const;

  NodeId self_;
  JobSecret secret_;
  ucp_context_h context_ = nullptr;
  ucp_worker_h worker_ = nullptr;
  int event_descriptor_ = -1;
  std::vector<Peer> peers_;
  std::vector<Message> arrived_;
  std::size_t transfers_ = 0;
  bool expects_disconnects_ = false;
};

}  // namespace cojvm::dsm
