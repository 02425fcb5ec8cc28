#include "vm/interpreter/moves.hpp"

#include <alloca.h>

#include "base/counters.hpp"
#include "dsm/topology.hpp"
#include "vm/interpreter/cell.hpp"
#include "vm/interpreter/interpreter.hpp"
#include "vm/interpreter/packed_activation.hpp"
#include "vm/runtime/cluster/calls.hpp"
#include "vm/runtime/library.hpp"
#include "vm/runtime/placement/errands.hpp"
#include "vm/runtime/placement/travel.hpp"

namespace cojvm::vm {
namespace {

base::Counter activations_moved("activations_moved");

enum class Outcome : std::uint8_t { returned, thrown, moves_on, refused };

Belongings move_out(JavaThread& thread, NodeId destination) {
  dsm::set_duty(dsm::Duty::serving);
  return depart(thread, destination);
}

void move_in(JavaThread& thread, const Belongings& belongings) {
  settle(thread, belongings);
  dsm::set_duty(dsm::Duty::computing);
}

struct Stay : Arrival {
  using Arrival::Arrival;
  /// The guest, if it has ended its stay in order to move on.
  std::optional<PackedActivation> leaver;
};

[[gnu::noinline]] Value unpack_and_resume(JavaThread& thread, Method& method, const PackedActivation& guest) {
  auto* locals = static_cast<Value*>(alloca(method.max_locals * sizeof(Value)));
  guest.unpack(locals);
  const ResumedFrame frame{&method, guest.bci, 0, locals, nullptr};
  return resume(thread, {&frame, 1});
}

/// Writes the Outcome and what goes with it, and returns the object that the reply must keep alive.
[[gnu::noinline]] Object* run_guest(JavaThread& thread, Method& method, const PackedActivation& guest,
                                    std::span<const CodeSite> callers, base::WireWriter& out) {
  __builtin_unwind_init();  // Spills the callers' registers above the border.
  Stay stay(thread, callers);
  const Value result = unpack_and_resume(thread, method, guest);
  if (Object* exception = take_exception(thread)) {
    out.put(Outcome::thrown);
    return exception;
  }
  if (stay.leaver) {
    stay.leaver->write(out.put(Outcome::moves_on));
    return stay.leaver->luggage;
  }
  out.put(Outcome::returned).put(result);
  return method.result_type == BasicType::reference ? result.object() : nullptr;
}

/// What must be at hand before the guest runs. Empty if this node cannot take it.
std::optional<std::vector<CodeSite>> prepare_for(JavaThread& thread, Method& method,
                                                 const std::vector<PackedLocation>& locations) {
  const auto stack_top = reinterpret_cast<std::uintptr_t>(__builtin_frame_address(0));
  const bool has_room = stack_top - 2 * frame_slots(method) * sizeof(Value) > thread.stack_limit;
  if (!has_room || cells_of(thread, method) == nullptr) {
    take_exception(thread);
    return std::nullopt;
  }
  return unpack_activations(locations);
}

/// As run_guest.
Object* receive_guest(JavaThread& thread, base::WireReader& in, base::WireWriter& out) {
  if (std::exchange(thread.thread_object, in.get<Object*>()) == nullptr) the_vm.library->thread_arrived(thread);
  const PackedActivation guest = PackedActivation::read(in);
  const auto locations = in.get_all<PackedLocation>();
  Method& method = *wire::Codec<Method*>::get(in);
  COJVM_CHECK(guest.numbers.size() == method.max_locals, "{} came with {} locals", method.name, guest.numbers.size());
  const auto callers = prepare_for(thread, method, locations);
  if (!callers) {
    out.put(Outcome::refused);
    return nullptr;
  }
  activations_moved.add();
  return run_guest(thread, method, guest, *callers, out);
}

void serve_move(JavaThread& thread, base::WireReader& in, Letter& reply) {
  const auto sender = in.get<NodeId>();
  move_in(thread, in.get<Belongings>());
  base::WireWriter out;
  // A standby must call nobody, or they would take it for the thread's whereabouts after it has gone.
  if (thread.itinerary.pins == 0) {
    reply.object = receive_guest(thread, in, out);
  } else {
    out.put(Outcome::refused);
  }
  reply.bytes = out.put(move_out(thread, sender)).take();
}

const ServiceId kMoveService = register_service(&serve_move);

/// Returns the reply's Outcome. If the activation has not ended, it is in the frame again.
Outcome send_and_wait(JavaThread& thread, InterpretedFrame& frame, const PackedActivation& packed,
                      const std::vector<PackedLocation>& callers, NodeId destination, Value& result) {
  base::WireWriter out;
  out.put(the_vm.node->self()).put(move_out(thread, destination)).put(thread.thread_object);
  packed.write(out);
  wire::Codec<Method*>::put(out.put_all<PackedLocation>(callers), frame.method);
  const Letter reply = exchange_letters(thread, {destination}, kMoveService, out.view());
  COJVM_CHECK(reply.exception == nullptr, "node {} failed to take {}", raw(destination), frame.method->name);

  base::WireReader in(reply.bytes);
  const auto outcome = in.get<Outcome>();
  if (outcome == Outcome::returned) result = in.get<Value>();
  if (outcome == Outcome::thrown) thread.pending_exception = reply.object;
  if (outcome == Outcome::refused) packed.unpack(frame.locals);
  if (outcome == Outcome::moves_on) {
    const PackedActivation back = PackedActivation::read(in);
    back.unpack(frame.locals);
    frame.pc = frame.method->cells.load(std::memory_order_relaxed) + back.bci;
  }
  move_in(thread, in.get<Belongings>());
  return outcome;
}

}  // namespace

bool is_free_to_move(JavaThread& thread) noexcept {
  if (may_task_end_soon()) {
    thread.itinerary.give_up();
    return false;
  }
  const bool is_free = thread.itinerary.pins == 0 && thread.monitors_held == 0 && thread.pending_exception == nullptr;
  if (!is_free) thread.itinerary.pay(Itinerary::kPriceOfLook);
  return is_free;
}

std::optional<Value> move_activation(JavaThread& thread, InterpretedFrame& frame) noexcept {
  Itinerary& itinerary = thread.itinerary;
  itinerary.pay(Itinerary::kPriceOfMove);
  const NodeId destination = itinerary.destination();
  if (destination == the_vm.node->self() || !PackedActivation::can_hold(frame)) return std::nullopt;
  auto callers = list_activations(thread);
  if (!callers) return std::nullopt;
  callers->erase(callers->begin());
  PackedActivation packed = guarded([&] { return PackedActivation::of(thread, frame); });
  if (take_exception(thread) != nullptr) {
    itinerary.give_up();
    return std::nullopt;
  }
  if (Border* arrival = Border::at(frame.caller, Border::Role::guest)) {
    static_cast<Stay*>(arrival)->leaver = std::move(packed);
    return Value{};
  }

  // The frame's locals are out of date while it is away, so it is no root. Its class must stay.
  const std::array held{Value::of(packed.luggage), Value::of(frame.method->owner->mirror)};
  Outcome outcome{};
  thread.top_frame = frame.caller;
  const Value result = leave_java(thread, held, [&] {
    Value returned{};
    outcome = send_and_wait(thread, frame, packed, *callers, destination, returned);
    return returned;
  });
  thread.top_frame = &frame;
  if (outcome == Outcome::refused) itinerary.give_up();
  return outcome == Outcome::returned || outcome == Outcome::thrown ? std::optional(result) : std::nullopt;
}

}  // namespace cojvm::vm
