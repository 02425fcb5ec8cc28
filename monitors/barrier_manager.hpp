#pragma once

#include <cstdint>
#include <optional>
#include <unordered_map>
#include <vector>

#include "base/ids.hpp"
#include "base/wire.hpp"
#include "threads/thread.hpp"

// The state of cyclic barriers, at the node that manages them. No messages, locks or clocks.

namespace cojvm::monitors {

struct BarrierCaller {
  NodeId node;
  threads::ThreadNumber thread;

  bool operator==(const BarrierCaller&) const = default;
};

/// Each gets one answer, but for `withdraw`, which only hastens that of the caller's `arrive`.
enum class BarrierStep : std::uint8_t {
  /// If there is an action, the last to arrive is told to run it, and has the barrier to itself until it says that the
  /// action has ended or failed.
  arrive,
  /// Anyone but the last breaks the barrier instead.
  arrive_if_last,
  end_action,
  fail_action,
  /// Breaks the barrier if the caller is still waiting.
  withdraw,
  /// Breaks the barrier without arriving.
  refuse,
  reset,
  inspect,
  /// Answered at once, and so after all earlier requests from the caller's node have come.
  ping,
};

struct BarrierRequest {
  std::uintptr_t barrier;
  std::int32_t parties;
  threads::ThreadNumber thread;
  BarrierStep step;
  bool has_action;
};

enum class BarrierOutcome : std::uint8_t {
  passed,
  run_action,
  broken,
  broken_by_caller,
  /// The arrival had to wait for an action, and does not count: its time starts now, and it may have been interrupted.
  arrive_again,
};

struct BarrierAnswer {
  BarrierCaller to;
  /// For an arrival, how many were still to come. For `inspect`, how many are waiting.
  std::int32_t count;
  BarrierOutcome outcome;
  base::Filler<3> filler;
};

class BarrierManager {
 public:
  /// Returns the answers that are now due.
  std::vector<BarrierAnswer> handle(NodeId from, const BarrierRequest& request);

  template <typename IsDead>
  void forget(IsDead is_dead) {
    std::erase_if(barriers_, [&](const auto& entry) { return is_dead(entry.first); });
  }

 private:
  struct Barrier {
    std::int32_t arrived = 0;
    bool is_broken = false;
    std::vector<BarrierAnswer> waiting;
    std::optional<BarrierCaller> actor;
    unsigned nested_actions = 0;
    /// While there is an actor, other threads' requests and answers wait here.
    std::vector<std::pair<NodeId, BarrierRequest>> requests;
    std::vector<BarrierAnswer> answers;

    void take(BarrierCaller caller, const BarrierRequest& request);
    void take_deferred();
    void arrive(BarrierCaller caller, const BarrierRequest& request);
    void end_generation(BarrierOutcome outcome);
  };

  std::unordered_map<std::uintptr_t, Barrier> barriers_;  // One that is whole and idle has no entry.
};

}  // namespace cojvm::monitors
