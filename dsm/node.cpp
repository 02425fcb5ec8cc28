#include "dsm/node.hpp"

#include <sys/socket.h>

#include <cstdio>
#include <optional>

#include "dsm/cluster.hpp"

namespace cojvm::dsm {
namespace {

std::vector<hlrc::PageRun> runs_of(std::span<const AddressRange> pages) {
  std::vector<hlrc::PageRun> runs(pages.size());
  std::ranges::transform(pages, runs.begin(), AddressSpace::pages_of);
  return runs;
}

}  // namespace

struct Node::State {
  State(const base::Options& options, const WireUp* wire_up)
      : self(wire_up != nullptr ? wire_up->self() : kFirstNode),
        launcher_socket(options.launcher_socket),
        topology(wire_up != nullptr ? wire_up->topology() : single_node_topology()),
        space(options, self) {
    keep_to_own_cores(topology);
    if (wire_up != nullptr) cluster.emplace(options, *wire_up, space, topology);
  }

  NodeId self;
  int launcher_socket;
  Topology topology;
  AddressSpace space;
  std::optional<Cluster> cluster;

  Cluster& several() {
    COJVM_CHECK(cluster, "a single node has no protocol");
    return *cluster;
  }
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
  if (!state_->cluster) return;
  state_->cluster->with_protocol(
      [&](hlrc::Protocol& protocol) { protocol.allocate(AddressSpace::pages_of(pages), kind); });
}

void Node::free_pages(std::span<const AddressRange> pages) {
  if (state_->cluster) state_->cluster->with_protocol([&](hlrc::Protocol& protocol) { protocol.free(runs_of(pages)); });
}

std::vector<AddressRange> Node::free_unshared_pages(std::span<const AddressRange> pages) {
  const std::vector<hlrc::PageRun> runs =
      state_->several().with_protocol([&](hlrc::Protocol& protocol) { return protocol.free_unshared(runs_of(pages)); });
  std::vector<AddressRange> shared(runs.size());
  std::ranges::transform(runs, shared.begin(), AddressSpace::range_of);
  return shared;
}

void Node::let_homes_move(bool allowed) {
  if (state_->cluster) state_->cluster->let_homes_move(allowed);
}

std::vector<std::uintptr_t> Node::escaped_addresses(std::size_t skip) {
  return state_->several().escaped_addresses(skip);
}

void Node::forget_escapes(const std::function<bool(std::uintptr_t)>& is_dead) {
  if (state_->cluster) state_->cluster->forget_escapes(is_dead);
}

void Node::watch_pages(AddressRange pages) {
  for (std::uintptr_t page = pages.begin; page < pages.end; page += kPageBytes) {
    std::ignore = +*reinterpret_cast<const volatile std::uint8_t*>(page);
  }
  state_->several().with_protocol([&](hlrc::Protocol& protocol) { protocol.watch(AddressSpace::pages_of(pages)); });
}

bool Node::are_unchanged(AddressRange pages) const {
  return state_->several().with_protocol([&](const hlrc::Protocol& protocol) {
    const hlrc::PageRun run = AddressSpace::pages_of(pages);
    hlrc::PageId page = run.first;
    while (page < run.end() && protocol.is_watched(page)) ++page;
    return page == run.end();
  });
}

void Node::drop_pages(AddressRange pages) { state_->space.drop(AddressSpace::pages_of(pages)); }

void Node::set_handler(Channel channel, Handler handler) {
  if (state_->cluster) state_->cluster->set_handler(channel, std::move(handler));
}

void Node::start() {
  if (state_->cluster) state_->cluster->start();
}

void Node::send(NodeId to, Channel channel, base::Bytes payload, Ordering ordering) {
  state_->several().send(to, channel, std::move(payload), ordering, std::nullopt);
}

void Node::send_with_page(NodeId to, Channel channel, base::Bytes payload, std::uintptr_t address) {
  state_->several().send(to, channel, std::move(payload), Ordering::synchronizing, AddressSpace::page_of(address));
}

void Node::acquire_deferred() {
  state_->several().with_protocol([](hlrc::Protocol& protocol) { protocol.acquire_deferred(); });
}

std::uint64_t Node::messages_sent(Channel channel) const {
  return state_->cluster ? state_->cluster->messages_sent(channel) : 0;
}

void Node::call_at(std::chrono::steady_clock::time_point time, std::function<void()> action) {
  state_->several().call_at(time, std::move(action));
}

void Node::help_until(const std::function<bool()>& is_done) {
  if (state_->cluster) state_->cluster->help_until(is_done, Cluster::Place::ordinary_code);
}

std::int64_t Node::nano_time() const {
  return state_->cluster ? state_->cluster->clock().nano_time() : monotonic_nanoseconds();
}

std::chrono::nanoseconds Node::wall_time() const {
  return std::chrono::nanoseconds(state_->cluster ? state_->cluster->clock().wall_time() : system_nanoseconds());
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
