#include "dsm/node.hpp"

#include <sys/socket.h>

#include <cstdio>
#include <optional>

#include "dsm/cluster.hpp"
#include "dsm/device_pages.hpp"

namespace cojvm::dsm {

struct Node::State {
  State(const base::Options& options, const WireUp* wire_up)
      : self(wire_up != nullptr ? wire_up->self() : kFirstNode),
        launcher_socket(options.launcher_socket),
        survey(wire_up != nullptr ? wire_up->survey() : survey_single_node()),
        space(options, self, survey.reservable_bytes) {
    settle_on_cores(survey.topology);
    if (wire_up != nullptr) cluster.emplace(options, *wire_up, space, survey.topology);
  }

  static std::unique_ptr<State> create(const base::Options& options) {
    if (options.nodes == 1) return std::make_unique<State>(options, nullptr);
    const WireUp wire_up(options.nodes);
    return std::make_unique<State>(options, &wire_up);
  }

  NodeId self;
  int launcher_socket;
  Survey survey;
  AddressSpace space;
  std::optional<Cluster> cluster;
  std::once_flag device_pages_made;
  std::optional<DevicePages> device_pages;
  std::atomic<bool> has_device_pages = false;

  Cluster& several() {
    COJVM_CHECK(cluster, "a single node has no protocol");
    return *cluster;
  }
};

Node::Node(const base::Options& options) : Node(State::create(options)) {}

Node::Node(std::unique_ptr<State> state) : SliceOwner(state->space.geometry(), state->self), state_(std::move(state)) {}

Node::~Node() = default;

unsigned Node::cluster_cores() const { return state_->survey.topology.cluster_cores; }
unsigned Node::nodes_on_gpus() const { return state_->survey.nodes_on_gpus; }
unsigned Node::rank_on_gpus() const { return state_->survey.rank_on_gpus; }

void Node::set_split_finder(SplitFinder finder) {
  if (!state_->cluster) return;
  state_->cluster->with_sharing([&](Sharing& sharing) { sharing.set_split_finder(std::move(finder)); });
}

void Node::allocate_pages(AddressRange pages, hlrc::PageKind kind) {
  if (!state_->cluster) return;
  state_->space.prepare(pages_of(pages));
  state_->cluster->with_protocol([&](hlrc::Protocol& protocol) { protocol.allocate(pages_of(pages), kind); });
}

void Node::free_pages(std::span<const AddressRange> pages) {
  if (state_->cluster) return state_->cluster->with_sharing([&](Sharing& sharing) { sharing.free_pages(pages); });
  if (!state_->has_device_pages) return;
  state_->device_pages->with_residency([&](hlrc::Residency& residency) {
    for (const AddressRange range : pages) residency.discard(pages_of(range));
  });
}

std::vector<AddressRange> Node::free_unshared_pages(std::span<const AddressRange> pages) {
  return state_->several().with_sharing([&](Sharing& sharing) { return sharing.free_unshared_pages(pages); });
}

void Node::pin_homes() {
  if (state_->cluster) state_->cluster->pin_homes();
}

void Node::unpin_homes() {
  if (state_->cluster) state_->cluster->with_protocol([](hlrc::Protocol& protocol) { protocol.unpin_homes(); });
}

void Node::set_seal_listener(std::function<void()> listener) {
  if (state_->cluster) state_->cluster->set_seal_listener(std::move(listener));
}

std::vector<std::uintptr_t> Node::take_pages_to_seal() {
  return state_->several().with_sharing([](Sharing& sharing) { return sharing.take_pages_to_seal(); });
}

void Node::seal_pages(std::vector<SealedPage> pages) {
  state_->several().with_sharing([&](Sharing& sharing) { sharing.seal_pages(std::move(pages)); });
}

void Node::send_guests_home() { state_->several().send_guests_home(); }

void Node::unseal_all() {
  state_->several().with_protocol([](hlrc::Protocol& protocol) { protocol.unseal_all(); });
}

std::size_t Node::note_escapes_in_guests() {
  return state_->several().with_sharing([](Sharing& sharing) { return sharing.note_escapes_in_guests(); });
}

std::vector<std::uintptr_t> Node::escaped_addresses(std::size_t skip) {
  return state_->several().with_sharing([&](Sharing& sharing) { return sharing.escaped_addresses(skip); });
}

std::size_t Node::forget_escapes(std::size_t first, std::size_t end,
                                 const std::function<bool(std::uintptr_t)>& is_dead) {
  return state_->several().with_sharing([&](Sharing& sharing) { return sharing.forget_escapes(first, end, is_dead); });
}

DevicePages& Node::device_pages() {
  std::call_once(state_->device_pages_made, [&] {
    state_->cluster ? state_->device_pages.emplace(*state_->cluster) : state_->device_pages.emplace(state_->space);
    state_->has_device_pages = true;
  });
  return *state_->device_pages;
}

bool Node::protects_pages() const {
  return state_->cluster || (state_->has_device_pages && state_->device_pages->has_devices());
}

void Node::drop_pages(AddressRange pages) { state_->space.drop(pages_of(pages)); }

void Node::drop_second_mappings() { state_->space.unmap_second_view(); }

void Node::set_handler(Channel channel, InFaultHandler safety, Handler handler) {
  if (state_->cluster) state_->cluster->set_handler(channel, safety, std::move(handler));
}

void Node::start() {
  if (state_->cluster) state_->cluster->start();
}

void Node::send(NodeId to, Channel channel, base::Bytes payload, Ordering ordering) {
  state_->several().with_sharing([&](Sharing& sharing) { sharing.send(to, channel, std::move(payload), ordering); });
}

void Node::send_with_page(NodeId to, Channel channel, base::Bytes payload, std::uintptr_t address) {
  state_->several().with_sharing(
      [&](Sharing& sharing) { sharing.send_with_page(to, channel, std::move(payload), address); });
}

void Node::acquire_deferred() {
  state_->several().with_protocol([](hlrc::Protocol& protocol) { protocol.acquire_deferred(); });
}

std::uint64_t Node::messages_sent(Channel channel) const {
  return state_->cluster ? state_->cluster->messages_sent(channel) : 0;
}

void Node::call_at(Clock::time_point time, std::function<void()> action) {
  state_->several().call_at(time, std::move(action));
}

void Node::help_until(const std::function<bool()>& is_done) {
  if (state_->cluster) state_->cluster->help_until(is_done);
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
