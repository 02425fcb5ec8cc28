#pragma once

#include "dsm/messenger.hpp"

namespace cojvm::dsm {

/// Notices a node that is frozen or cut off: every node sends every other a heartbeat, ten times in each time-out.
///
/// Silence is counted in this node's own beats, so a job that is suspended and resumed as a whole survives.
class Watchdog {
 public:
  /// Call before `Node::start`. `on_silence` runs on the protocol thread, and should end the job.
  Watchdog(Messenger& node, std::chrono::seconds timeout, std::function<void(NodeId)> on_silence);
  Watchdog(const Watchdog&) = delete;
  Watchdog& operator=(const Watchdog&) = delete;

 private:
  void schedule_beat();
  void beat();

  Messenger& node_;
  std::chrono::milliseconds period_;
  std::function<void(NodeId)> on_silence_;
  std::vector<unsigned> silent_beats_;
};

}  // namespace cojvm::dsm
