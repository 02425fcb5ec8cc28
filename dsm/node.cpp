#include "dsm/node.hpp"

#include <sys/socket.h>

#include <cstdio>
#include <optional>

#include "dsm/cluster.hpp"

namespace cojvm::dsm {

struct Node::State {
  State(const base::Options& options, const WireUp* wire_up)
      : self(wire_up != nullptr ? wire_up->self() : kFirstNode),
        launcher_socket(options.launcher_socket),
        topology(wire_up != nullptr ? wire_up->topology() : single_node_topology()),
        space(options.nodes, self, options.max_heap_bytes) {
    if (wire_up != nullptr) cluster.emplace(options, *wire_up, space, topology.clock_offset);
  }

  NodeId self;
  int launcher_socket;
  Topology topology;
  AddressSpace space;
  std::optional<Cluster> cluster;
};

Node::Node(const base::Options& options) {
  std::optional<WireUp> wire_up;
  if (options.nodes > 1) wire_up.emplace(options.nodes);
  state_ = std::make_unique<State>(options, wire_up ? &*wire_up : nullptr);
}

Node::~Node() = default;

NodeId Node::self() const { return state_->self; }
unsigned Node::node_count() const { return state_->space.geometry().nodes; }
unsigned Node::cluster_cores() const { return state_->topology.cluster_cores; }
unsigned Node::nodes_on_host() const { return state_->topology.nodes_on_host; }
unsigned Node::rank_on_host() const { return state_->topology.rank_on_host; }

AddressRange Node::heap_range() const { return state_->space.whole(); }
AddressRange Node::own_slice() const { return state_->space.slice_of(self()); }
NodeId Node::owner_of(std::uintptr_t address) const {
  return static_cast<NodeId>((address - kHeapBase) / own_slice().size());
}

void Node::allocate_pages(AddressRange pages, hlrc::PageKind kind) {
  if (state_->cluster) state_->cluster->allocate_pages(AddressSpace::pages_of(pages), kind);
}

void Node::free_pages(std::span<const AddressRange> pages) {
  if (!state_->cluster) return;
  std::vector<hlrc::PageRun> runs(pages.size());
  std::ranges::transform(pages, runs.begin(), AddressSpace::pages_of);
  state_->cluster->free_pages(runs);
}

void Node::drop_pages(AddressRange pages) { state_->space.drop(AddressSpace::pages_of(pages)); }

void Node::set_handler(Channel channel, Handler handler) {
  if (state_->cluster) state_->cluster->set_handler(channel, std::move(handler));
}

void Node::start() {
  if (state_->cluster) state_->cluster->start();
}

void Node::send(NodeId to, Channel channel, base::Bytes payload, Ordering ordering) {
  COJVM_CHECK(state_->cluster, "a single node has nobody to send to");
  state_->cluster->send(to, channel, std::move(payload), ordering);
}

std::uint64_t Node::messages_sent(Channel channel) const {
  return state_->cluster ? state_->cluster->messages_sent(channel) : 0;
}

void Node::call_at(std::chrono::steady_clock::time_point time, std::function<void()> action) {
  COJVM_CHECK(state_->cluster, "a single node has no protocol thread");
  state_->cluster->call_at(time, std::move(action));
}

std::int64_t Node::nano_time() const {
  if (state_->cluster) return state_->cluster->nano_time();
  return std::chrono::nanoseconds(std::chrono::steady_clock::now().time_since_epoch()).count();
}

void Node::exit_cluster(int status) {
  COJVM_CHECK(self() == kFirstNode, "only the first node ends the cluster");
  std::fflush(stdout);
  if (!state_->cluster) std::_Exit(status);
  // mpirun takes any other status than zero for a failure, so the launcher is told directly.
  const auto code = static_cast<std::uint8_t>(status);
  const bool told = state_->launcher_socket >= 0 && ::send(state_->launcher_socket, &code, 1, MSG_NOSIGNAL) == 1;
  state_->cluster->shut_down(told ? 0 : status);
}

}  // namespace cojvm::dsm
