#include "monitors/barrier_manager.hpp"

#include <algorithm>
#include <utility>

#include "base/check.hpp"

namespace cojvm::monitors {

std::vector<BarrierAnswer> BarrierManager::handle(NodeId from, const BarrierRequest& request) {
  const BarrierCaller caller{from, request.thread};
  if (request.step == BarrierStep::ping) return {{caller, 0, BarrierOutcome::passed}};
  Barrier& barrier = barriers_[request.barrier];
  if (barrier.actor && barrier.actor != caller) {
    barrier.requests.emplace_back(from, request);
    return {};
  }
  barrier.take(caller, request);
  if (!barrier.actor) barrier.take_deferred();

  const auto due = std::ranges::partition(
      barrier.answers, [&](const BarrierAnswer& answer) { return barrier.actor && barrier.actor != answer.to; });
  std::vector<BarrierAnswer> answers(due.begin(), due.end());
  barrier.answers.erase(due.begin(), due.end());
  if (barrier.arrived == 0 && !barrier.is_broken && !barrier.actor) barriers_.erase(request.barrier);
  return answers;
}

void BarrierManager::Barrier::take(BarrierCaller caller, const BarrierRequest& request) {
  const BarrierOutcome state = is_broken ? BarrierOutcome::broken : BarrierOutcome::passed;
  switch (request.step) {
    case BarrierStep::arrive:
    case BarrierStep::arrive_if_last:
      return arrive(caller, request);
    case BarrierStep::end_action:
    case BarrierStep::fail_action:
      COJVM_CHECK(actor, "node {} ended a barrier's action unasked", raw(caller.node));
      if (--nested_actions == 0) actor.reset();
      answers.push_back({caller, 0, BarrierOutcome::passed});
      return end_generation(request.step == BarrierStep::end_action ? BarrierOutcome::passed : BarrierOutcome::broken);
    case BarrierStep::withdraw:
      if (std::erase_if(waiting, [&](const BarrierAnswer& waiter) { return waiter.to == caller; }) == 0) return;
      [[fallthrough]];
    case BarrierStep::refuse:
      answers.push_back({caller, 0, is_broken ? BarrierOutcome::broken : BarrierOutcome::broken_by_caller});
      return end_generation(BarrierOutcome::broken);
    case BarrierStep::reset:
      answers.push_back({caller, 0, state});
      end_generation(BarrierOutcome::broken);
      is_broken = false;
      return;
    case BarrierStep::inspect:
    case BarrierStep::ping:
      return answers.push_back({caller, arrived, state});
  }
  COJVM_CHECK(false, "node {} sent a barrier request of unknown kind {}", raw(caller.node), raw(request.step));
}

void BarrierManager::Barrier::take_deferred() {
  for (const auto& [node, request] : std::exchange(requests, {})) {
    const BarrierCaller caller{node, request.thread};
    if (request.step == BarrierStep::arrive || request.step == BarrierStep::arrive_if_last) {
      answers.push_back({caller, 0, BarrierOutcome::arrive_again});
    } else {
      take(caller, request);
    }
  }
}

void BarrierManager::Barrier::arrive(BarrierCaller caller, const BarrierRequest& request) {
  if (is_broken) return answers.push_back({caller, 0, BarrierOutcome::broken});
  const std::int32_t missing = request.parties - ++arrived;
  if (missing == 0 && request.has_action) {
    actor = caller;
    ++nested_actions;
    return answers.push_back({caller, 0, BarrierOutcome::run_action});
  }
  if (missing != 0 && request.step == BarrierStep::arrive_if_last) {
    answers.push_back({caller, 0, BarrierOutcome::broken_by_caller});
    return end_generation(BarrierOutcome::broken);
  }
  waiting.push_back({caller, missing, BarrierOutcome::passed});
  if (missing == 0) end_generation(BarrierOutcome::passed);
}

void BarrierManager::Barrier::end_generation(BarrierOutcome outcome) {
  for (const BarrierAnswer& waiter : std::exchange(waiting, {})) answers.push_back({waiter.to, waiter.count, outcome});
  arrived = 0;
  is_broken = outcome == BarrierOutcome::broken;
}

}  // namespace cojvm::monitors
