#include "dsm/watchdog.hpp"

namespace cojvm::dsm {
namespace {

constexpr unsigned kBeatsPerTimeout = 10;
// A node that is cut off finds all others silent. The first node's verdict comes sooner, and names the right one.
constexpr unsigned kFirstNodesLead = 2;

}  // namespace

Watchdog::Watchdog(Messenger& node, std::chrono::seconds timeout, std::function<void(NodeId)> on_silence)
    : node_(node),
      period_(std::chrono::milliseconds(timeout) / kBeatsPerTimeout),
      on_silence_(std::move(on_silence)),
      silent_beats_(node.node_count()) {
  if (node.node_count() == 1 || timeout.count() == 0) return;
  node.set_handler(Channel::watchdog, InFaultHandler::unsafe,
                   [this](NodeId from, base::ByteView) { silent_beats_[raw(from)] = 0; });
  schedule_beat();
}

void Watchdog::schedule_beat() {
  node_.call_at(node_.now() + period_, [this] { beat(); });
}

void Watchdog::beat() {
  const unsigned patience = kBeatsPerTimeout + (node_.self() == kFirstNode ? 0 : kFirstNodesLead);
  for (unsigned index = 0; index < node_.node_count(); ++index) {
    const auto peer = static_cast<NodeId>(index);
    if (peer == node_.self()) continue;
    if (++silent_beats_[index] > patience) return on_silence_(peer);
    node_.send(peer, Channel::watchdog, {}, Ordering::plain);
  }
  schedule_beat();
}

}  // namespace cojvm::dsm
