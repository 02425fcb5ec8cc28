#pragma once

#include <atomic>
#include <cstdint>

#include "base/ids.hpp"

namespace cojvm::vm {

/// What one carrier knows of where its thread runs, and of where it should.
///
/// A thread moves one activation at a time, so an order may take many moves, and one that keeps returning to a frame
/// without a loop would take them for ever. So looking for a chance to move, and taking it, is paid from a budget.
class Itinerary {
 public:
  static constexpr std::int32_t kPriceOfLook = 1;
  static constexpr std::int32_t kPriceOfMove = 1000;

  explicit Itinerary(NodeId birthplace) : whereabouts(birthplace) {}

  /// Non-zero if the thread should move at a loop's header. Compiled code reads it directly.
  std::atomic<std::uint32_t> wants_to_move{0};
  /// This node while the thread's Java code runs here; else one where it has run since. Set it with `set_whereabouts`.
  std::atomic<NodeId> whereabouts;
  /// Whether it is one of the threads that the program has started.
  std::atomic<bool> is_movable{false};
  std::atomic<bool> has_moved{false};
  /// The callers on this stack that keep state on this carrier; see ScopedPin.
  std::uint32_t pins = 0;

  /// See errands.hpp. Only the carrier itself uses these.
  struct Errands {
    /// It takes one pin.
    bool is_running = false;
    std::uint32_t quick_in_a_row = 0;
    /// On the monotonic clock.
    std::int64_t last_return = 0, paused_until = 0;
  } errands;

  /// For the placer, which repeats its orders to keep the budget up.
  void order(NodeId destination, NodeId here);
  /// For a new carrier, until the next order.
  void adopt(NodeId destination) { destination_ = destination; }
  NodeId destination() const { return destination_; }
  void pay(std::int32_t price);
  /// For a move that has failed: the thread gets on with its work for a while.
  void give_up();

 private:
  std::atomic<NodeId> destination_{whereabouts.load()};
  std::atomic<std::int32_t> budget_{0};
};

/// Keeps a thread on its node.
class ScopedPin {
 public:
  explicit ScopedPin(Itinerary& itinerary) : pins_(++itinerary.pins) {}
  ~ScopedPin() { --pins_; }
  ScopedPin(const ScopedPin&) = delete;
  ScopedPin& operator=(const ScopedPin&) = delete;

 private:
  std::uint32_t& pins_;
};

}  // namespace cojvm::vm
