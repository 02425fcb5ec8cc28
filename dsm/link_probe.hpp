#pragma once

#include <string>
#include <vector>

#include "dsm/wire_up.hpp"

namespace cojvm::dsm {

struct LinkQuality {
  std::string transport;  ///< As UCX names it, such as "tcp/eth0".
  double round_trip_seconds = 0;
  double bytes_per_second = 0;
};

/// Collective. Measures the link from the first node to each other in turn, with the messages that a run would use.
/// On the first node the result is by node; elsewhere it is empty.
std::vector<LinkQuality> probe_links(const WireUp& wire_up, std::uint16_t nodes, bool several_hosts);

}  // namespace cojvm::dsm
