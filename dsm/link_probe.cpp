#include "dsm/link_probe.hpp"

#include <poll.h>

#include <algorithm>
#include <chrono>

#include "dsm/transport.hpp"

namespace cojvm::dsm {
namespace {

using Clock = std::chrono::steady_clock;

constexpr std::size_t kSmallBytes = 64;
constexpr std::size_t kLargeBytes = std::size_t{1} << 20;
constexpr std::size_t kMostTrips = 200;
constexpr std::chrono::milliseconds kTimePerSize{100};

/// Waits for one message, asleep as the protocol thread would be.
std::size_t receive(Transport& transport) {
  std::vector<Transport::Message> arrived;
  while (arrived.empty()) {
    if (transport.progress(arrived) || transport.has_transfers() || !transport.arm()) continue;
    pollfd events{transport.event_descriptor(), POLLIN};
    poll(&events, 1, -1);
  }
  return arrived.front().buffer.size;
}

/// The median time to send so many bytes and have a short answer.
double time_round_trips(Transport& transport, NodeId peer, std::size_t bytes) {
  std::vector<double> seconds;
  for (const auto end = Clock::now() + kTimePerSize;
       seconds.size() < 3 || (seconds.size() < kMostTrips && Clock::now() < end);) {
    base::Bytes message(bytes);
    const auto start = Clock::now();
    transport.send(peer, {}, std::move(message));
    receive(transport);
    seconds.push_back(std::chrono::duration<double>(Clock::now() - start).count());
  }
  std::ranges::sort(seconds);
  return seconds[seconds.size() / 2];
}

}  // namespace

std::vector<LinkQuality> probe_links(const WireUp& wire_up, std::uint16_t nodes, bool several_hosts) {
  Transport transport(wire_up, several_hosts);
  std::vector<LinkQuality> links;
  if (wire_up.self() == kFirstNode) {
    links.resize(nodes);
    for (std::uint16_t peer = 1; peer < nodes; ++peer) {
      links[peer].round_trip_seconds = time_round_trips(transport, NodeId{peer}, kSmallBytes);
      links[peer].bytes_per_second = kLargeBytes / time_round_trips(transport, NodeId{peer}, kLargeBytes);
      links[peer].transport = transport.route_to(NodeId{peer});
    }
    for (std::uint16_t peer = 1; peer < nodes; ++peer) transport.send(NodeId{peer}, {}, {});
  } else {
    while (receive(transport) != 0) transport.send(kFirstNode, {}, base::Bytes(kSmallBytes));
  }
  transport.expect_disconnects();
  for (std::vector<Transport::Message> none; transport.has_transfers();) transport.progress(none);
  wire_up.gather({});  // Nobody closes a connection that is still in use.
  return links;
}

}  // namespace cojvm::dsm
