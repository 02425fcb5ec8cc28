// Calls and cold exits.

#include "jit/cpu/runtime_calls.hpp"
#include "jit/direct/writer.hpp"

namespace cojvm::jit::direct {

using Kind = Location::Kind;

namespace {

constexpr std::array kIntegerArguments{x86::rdi, x86::rsi, x86::rdx, x86::rcx, x86::r8, x86::r9};
constexpr unsigned kRealArguments = 8;
constexpr unsigned kWordBytes = 8;

ExitPoint::Slot slot_for(Location place) {
  using Registers = runtime::PushedRegisters;
  switch (place.kind) {
    case Kind::integer_register:
      return {ExitPoint::Source::in_place, offsetof(Registers, integers) + place.number * kWordBytes};
    case Kind::real_register:
      return {ExitPoint::Source::in_place, offsetof(Registers, reals) + place.number * kWordBytes};
    case Kind::slot:
      return {ExitPoint::Source::in_place, sizeof(Registers) + place.number};
    case Kind::constant:
      return {ExitPoint::Source::constant, place.number};
    default:
      throw Refusal{"passes an address of its own to an exit"};
  }
}

}  // namespace

void Writer::call(llvm::CallInst& call) {
  if (call.isInlineAsm()) return;  // It only keeps its operand alive.
  if (auto* intrinsic = llvm::dyn_cast<llvm::IntrinsicInst>(&call)) return call_intrinsic(*intrinsic);
  if (is_exit_call(call)) return take_exit(call);

  const auto saved = homes_.saved_around(call);
  for (const auto& [home, slot] : saved) move(slot, home);
  Moves moves;
  unsigned integers = 0;
  unsigned reals = 0;
  for (llvm::Value* argument : call.args()) {
    bytes_of(argument->getType());
    Location place;
    if (argument->getType()->isFloatingPointTy()) {
      if (reals == kRealArguments) throw Refusal{"passes too many numbers"};
      place = Location::of(x86::xmm(reals++));
    } else {
      place = integers < kIntegerArguments.size()
                  ? Location::of(kIntegerArguments[integers])
                  : Location{Kind::slot, (integers - kIntegerArguments.size()) * kWordBytes};
      ++integers;
    }
    moves.push_back({place, where(argument)});
  }
  moves.push_back({Location::of(x86::r11), where(call.getCalledOperand())});
  move_all(std::move(moves));
  as_.call(x86::r11);

  if (call.getType()->isFloatingPointTy()) {
    define(call, x86::xmm0);
  } else if (!call.getType()->isVoidTy()) {
    const x86::Gpq target = integer_target(call);
    cut_to_size(target, x86::rax, call.getType());
    define(call, target);
  }
  for (const auto& [home, slot] : saved) move(home, slot);
}

/// Moves no value, but notes where each lies once runtime::cold_exit_in_place has pushed the registers.
void Writer::take_exit(llvm::CallInst& call) {
  const Location link = where(call.getArgOperand(1));
  if (link.kind != Kind::link) throw Refusal{"has merged exits"};
  auto* exit = static_cast<ExitPoint*>(const_cast<void*>(links_[link.number].first.subject));
  unsigned argument = 2;
  for (ExitPoint::Slot& slot : exit_slots_.emplace_back(exit, exit->slots).second) {
    if (slot.source != ExitPoint::Source::constant) slot = slot_for(where(call.getArgOperand(argument++)));
  }
  if (!exit_path_.isValid()) exit_path_ = as_.newLabel();
  move(Location::of(x86::rax), link);
  as_.jmp(exit_path_);
}

void Writer::write_exit_path() {
  if (!exit_path_.isValid()) return;
  as_.bind(exit_path_);
  move(Location::of(x86::rcx),
       place_of({Link::Kind::native, reinterpret_cast<const void*>(runtime::cold_exit_in_place)}, 0));
  as_.call(x86::rcx);
  leave();
}

}  // namespace cojvm::jit::direct
