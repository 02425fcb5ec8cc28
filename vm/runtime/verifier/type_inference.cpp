// A subroutine is analysed once for each chain of calls that leads to it, as if it were inlined.

#include <algorithm>
#include <set>

#include "vm/runtime/verifier/effects.hpp"
#include "vm/runtime/verifier/method_flow.hpp"

namespace cojvm::vm::verifier {
namespace {

constexpr std::size_t kMaxPlaces = 1 << 18;

/// An instruction, and the jsr instructions through which it was reached, outermost first.
struct Place {
  std::uint32_t bci;
  std::vector<std::uint32_t> callers;
  auto operator<=>(const Place&) const = default;
};

class Inference {
 public:
  explicit Inference(const MethodBody& body) : body_(body) {}

  void run() {
    flow({0}, body_.state_with(body_.parameters));
    while (!changed_.empty()) step(changed_.extract(changed_.begin()).value());
  }

 private:
  void flow(const Place& place, const State& incoming) {
    body_.at(place.bci);
    const auto [entry, is_new] = states_.try_emplace(place, incoming);
    require(states_.size() <= kMaxPlaces, "Subroutines nest too deeply");
    if (is_new || merge(entry->second, incoming)) changed_.insert(place);
  }

  bool merge(State& known, const State& incoming) {
    require(known.stack.size() == incoming.stack.size(), "Inconsistent stack height");
    const State before = known;
    const auto join = [&](const Type& first, const Type& second) { return body_.hierarchy.merge(first, second); };
    std::ranges::transform(known.locals, incoming.locals, known.locals.begin(), join);
    std::ranges::transform(known.stack, incoming.stack, known.stack.begin(), join);
    require(std::ranges::count(known.stack, Type::top, &Type::kind) == 0, "Mismatched stack types");
    known.this_is_uninitialized |= incoming.this_is_uninitialized;
    return known != before;
  }

  auto call_of(const std::vector<std::uint32_t>& callers, std::uint32_t subroutine) const {
    return std::ranges::find(callers, subroutine, [&](std::uint32_t bci) { return body_.at(bci).index; });
  }

  /// Returning, or jumping out and calling again, ends the subroutine: its return address can no longer be used.
  Place leave(const Place& from, std::uint32_t subroutine, State& state) const {
    const auto call = call_of(from.callers, subroutine);
    for (auto ended = call; ended != from.callers.end(); ++ended) {
      const Type address{Type::return_address, body_.at(*ended).index};
      std::ranges::replace(state.locals, address, Type{});
      std::ranges::replace(state.stack, address, Type{});
    }
    return {call == from.callers.end() ? 0 : body_.at(*call).next(), {from.callers.begin(), call}};
  }

  void step(const Place& place) {
    const Instruction& instruction = body_.at(place.bci);
    State state = states_.at(place);
    for (const ExceptionHandler& handler : body_.code.handlers) {
      if (place.bci >= handler.start && place.bci < handler.end)
        flow({handler.handler, place.callers}, body_.state_in_handler(state, handler));
    }
    if (instruction.op == Op::jsr) {
      Place entry = leave(place, instruction.index, state);
      entry.bci = instruction.index;
      entry.callers.push_back(place.bci);
      Effects(body_.hierarchy, body_.method, state).apply(instruction);
      return flow(entry, state);
    }
    Effects(body_.hierarchy, body_.method, state).apply(instruction);
    if (instruction.op == Op::ret) {
      const Place next = leave(place, state.locals[instruction.index].bci, state);
      require(next.bci != 0, "Illegal return from subroutine");
      return flow(next, state);
    }
    for (const std::uint32_t target : jump_targets(body_.code.bytecode, instruction))
      flow({target, place.callers}, state);
    if (falls_through(instruction.op)) flow({instruction.next(), place.callers}, state);
  }

  const MethodBody& body_;
  std::map<Place, State> states_;
  std::set<Place> changed_;
};

}  // namespace

void infer_types(const MethodBody& body) { Inference(body).run(); }

}  // namespace cojvm::vm::verifier
