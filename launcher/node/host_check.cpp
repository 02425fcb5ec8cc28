#include "launcher/node/host_check.hpp"

#include <sys/socket.h>

#include <cstdlib>

#include "base/host_limits.hpp"
#include "dsm/link_probe.hpp"
#include "gpu/device/inventory.hpp"
#include "launcher/node/identity.hpp"
#include "launcher/this_host.hpp"

namespace cojvm::launcher {
namespace {

std::string describe_host(NodeId node, const base::Options& options) {
  return fmt::format(
      "node {} on {}\n"
      "  build       {}\n"
      "  JDK         {}\n"
      "  cores       {}\n"
      "  memory      {:.1f} GiB\n"
      "  GPUs        {}\n",
      raw(node), host_name(), build_identity(), jdk_identity(options.java_home),
      dsm::single_node_topology().cluster_cores, static_cast<double>(base::usable_memory_bytes()) / (1 << 30),
      gpu::describe_gpus());
}

std::string describe_link(const dsm::LinkQuality& link) {
  return fmt::format(
      "  transport   {}\n"
      "  latency     {:.1f} us from node 0 and back\n"
      "  bandwidth   {:.0f} MB/s from node 0\n",
      link.transport, link.round_trip_seconds * 1e6, link.bytes_per_second / 1e6);
}

void print(std::string_view text) {
  fmt::print("{}", text);
  std::fflush(stdout);
}

void check_cluster(const base::Options& options) {
  const dsm::WireUp wire_up(options.nodes);
  const std::vector<base::Bytes> hosts =
      wire_up.gather(base::WireWriter().put_text(describe_host(wire_up.self(), options)).view());
  const std::vector<dsm::LinkQuality> links = dsm::probe_links(wire_up, options.nodes, options.several_hosts);
  for (std::size_t node = 0; node < links.size(); ++node) {
    print(base::WireReader(hosts[node]).get_text());
    if (node != raw(kFirstNode)) print(describe_link(links[node]));
  }
  constexpr std::uint8_t kStatus = 0;
  if (wire_up.self() == kFirstNode) send(options.launcher_socket, &kStatus, 1, MSG_NOSIGNAL);
  wire_up.gather({});  // The launcher has the status before any node leaves.
}

}  // namespace

void check_hosts(const base::Options& options) {
  if (options.nodes > 1) {
    check_cluster(options);
  } else {
    print(describe_host(kFirstNode, options));
  }
  std::_Exit(0);
}

}  // namespace cojvm::launcher
