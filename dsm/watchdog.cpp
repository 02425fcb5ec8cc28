#include "dsm/watchdog.hpp"

namespace cojvm::dsm {
namespace {

constexpr unsigned kBeatsPerTimeout = 10;
// A node that is cut off finds all others silent. The first node's verdict comes sooner, and names the right one.
constexpr unsigned kFirstNodesLead = 2;

}  // namespace

Watchdog::Watchdog(Node& node, std::chrono::seconds timeout, std::function<void(NodeId)> on_silence)
    : node_(node),
      period_(std::chrono::milliseconds(timeout) / kBeatsPerTimeout),
      on_silence_(std::move(on_silence)),
      silent_beats_(node.node_count()) {
  if (node.node_count() == 1 || timeout.count() == 0) return;
  node.set_handler(Channel::watchdog, [this](NodeId from, base::ByteView) { silent_beats_[raw(from)] = 0; });
  schedule_beat();
}

void Watchdog::schedule_beat() {
  node_.call_at(std::chrono::steady_clock::now() + period_, [this] { beat(); });
}

void Watchdog::beat() {
  const unsigned patience = kBeatsPerTimeout + (node_.self() == kFirstNode ? 0 : kFirstNodesLead);
  for (std::uint16_t peer = 0; peer < node_.node_count(); ++peer) {
    if (NodeId{peer} == node_.self()) continue;
    if (++silent_beats_[peer] > patience) return on_silence_(NodeId{peer});
    node_.send(NodeId{peer}, Channel::watchdog, {}, Ordering::plain);
  }
  schedule_beat();
}

}  // namespace cojvm::dsm
