#include "jit/direct/homes.hpp"

#include <llvm/IR/IntrinsicInst.h>

#include <cmath>

#include "jit/direct/folding.hpp"

namespace cojvm::jit::direct {
namespace {

using llvm::Instruction;
using llvm::Value;
using Kind = Location::Kind;

constexpr std::array kLostInCalls{x86::rsi, x86::rdi, x86::r8, x86::r9, x86::r10, x86::r11};
constexpr std::array kKeptInCalls{x86::rbx, x86::rbp, x86::r14, x86::r15, x86::r13, x86::r12};
constexpr std::uint32_t kSlotBytes = 8;
/// Saving a register and restoring it.
constexpr float kAccessesOfSaving = 2;
/// The part of a value's weight that sharing a register with a relative is worth.
constexpr float kWorthOfSharing = 0.25F;

bool is_kept_in_calls(Location place) {
  return place.kind == Kind::integer_register && llvm::is_contained(kKeptInCalls, place.integer_register());
}

const std::vector<Location>& registers_for(const llvm::Type* type) {
  static const auto& files = *new std::array<std::vector<Location>, 2>([] {
    std::array<std::vector<Location>, 2> both;
    for (const auto& group : {kLostInCalls, kKeptInCalls}) {
      for (const x86::Gpq& one : group) both[0].push_back(Location::of(one));
    }
    for (unsigned id = 0; id < kRealScratch.id(); ++id) both[1].push_back(Location::of(x86::xmm(id)));
    return both;
  }());
  return files[type->isFloatingPointTy() ? 1 : 0];
}

bool needs_code(Instruction& instruction) {
  if (llvm::isa<llvm::PHINode>(instruction) || is_folded(instruction)) return false;
  return !instruction.use_empty() || instruction.isTerminator() || instruction.mayHaveSideEffects();
}

}  // namespace

bool is_real_call(const Instruction& instruction) {
  const auto* call = llvm::dyn_cast<llvm::CallInst>(&instruction);
  return call != nullptr && !call->isInlineAsm() && !llvm::isa<llvm::IntrinsicInst>(call) && !is_exit_call(*call);
}

Homes::Homes(llvm::Function& function, const Schedule& schedule, std::uint32_t first_slot)
    : schedule_(schedule), live_until_(schedule.blocks().size()), end_of_slots_(first_slot) {
  for (llvm::Argument& argument : function.args()) life_of(&argument);
  list_instructions();
  find_uses();
  for (Register& one : registers_) one.taken.resize(position_of(instructions_.size()));

  std::vector<std::pair<float, Life*>> order;
  for (Life& life : lives_) {
    if (life.uses.empty()) continue;
    find_ranges(life);
    unsigned length = 0;
    for (const Range& range : life.ranges) length += range.end - range.begin;
    order.emplace_back(-life.weight / std::sqrt(static_cast<float>(length)), &life);
  }
  std::ranges::sort(order);
  for (const auto& [priority, life] : order) choose_home(*life);
}

Location Homes::of(const Value* value) const {
  const auto found = life_numbers_.find(value);
  return found != life_numbers_.end() ? lives_[found->second].home : Location{};
}

std::span<Instruction* const> Homes::instructions_of(unsigned block) const {
  return std::span(instructions_).subspan(starts_[block] + 1, starts_[block + 1] - starts_[block] - 1);
}

llvm::SmallVector<std::pair<Location, Location>, 8> Homes::saved_around(const Instruction& call) const {
  const unsigned position = call_positions_.lookup(&call);
  llvm::SmallVector<std::pair<Location, Location>, 8> saved;
  for (unsigned number = 0; number < registers_.size(); ++number) {
    const Register& one = registers_[number];
    if (one.save_slot.kind == Kind::nowhere || !one.taken[position]) continue;
    const Kind file = number < kRegistersInFile ? Kind::integer_register : Kind::real_register;
    saved.emplace_back(Location{file, number % kRegistersInFile}, one.save_slot);
  }
  return saved;
}

void Homes::list_instructions() {
  float calls = 0;
  for (const Schedule::Block& block : schedule_.blocks()) {
    const unsigned number = starts_.size();
    const auto define = [&](Instruction& instruction, unsigned birth) {
      if (instruction.getType()->isVoidTy()) return;
      Life& life = life_of(&instruction);
      life.block = number;
      life.birth = birth;
      life.weight = block.frequency;
    };
    const auto append = [&](Instruction* instruction) {
      instructions_.push_back(instruction);
      calls_before_.push_back(calls);
    };
    starts_.push_back(instructions_.size());
    for (llvm::PHINode& phi : block.block->phis()) define(phi, position_of(instructions_.size()));
    append(nullptr);
    for (Instruction& instruction : *block.block) {
      if (!needs_code(instruction)) continue;
      const unsigned position = position_of(instructions_.size());
      define(instruction, position + 2);
      append(&instruction);
      if (!is_real_call(instruction)) continue;
      call_positions_[&instruction] = position + 1;
      calls += block.frequency;
    }
  }
  starts_.push_back(instructions_.size());
  calls_before_.push_back(calls);
}

void Homes::find_uses() {
  for (unsigned number = 0; number < schedule_.blocks().size(); ++number) {
    const Schedule::Block& block = schedule_.blocks()[number];
    unsigned position = position_of(starts_[number]);
    for (Instruction* instruction : instructions_of(number)) {
      position += kPositionsOfInstruction;
      const float weight = is_exit_call(*instruction) ? 0 : block.frequency;
      for (Value* operand : instruction->operands()) note_use(operand, number, position, weight);
      // Whether an exchange took place is told from what it expected.
      if (const auto* part = llvm::dyn_cast<llvm::ExtractValueInst>(instruction))
        note_use(llvm::cast<llvm::User>(part->getOperand(0))->getOperand(1), number, position, weight);
    }
    for (llvm::BasicBlock* next : live_successors(*block.block)) {
      if (const llvm::CallInst* exit = as_plain_exit(next)) {
        for (Value* argument : exit->args()) note_use(argument, number, position, 0);
      }
      for (const llvm::PHINode& phi : next->phis()) {
        note_use(phi.getIncomingValueForBlock(block.block), number, position, block.frequency);
      }
    }
  }
}

void Homes::note_use(Value* operand, unsigned block, unsigned position, float weight) {
  for_each_input(operand, [&](Value* input) {
    Life& life = life_of(input);
    life.uses.push_back({block, position});
    life.weight += weight;
  });
}

Homes::Life& Homes::life_of(Value* value) {
  const auto [entry, is_new] = life_numbers_.try_emplace(value, lives_.size());
  return is_new ? lives_.emplace_back(value) : lives_[entry->second];
}

/// Walks back from each use to the definition.
void Homes::find_ranges(Life& life) {
  unsigned first = life.block;
  unsigned last = life.block;
  llvm::SmallVector<unsigned, 16> entered;
  const auto extend = [&](unsigned block, unsigned end) {
    if (live_until_[block] == 0 && block != life.block) entered.push_back(block);
    live_until_[block] = std::max(live_until_[block], end);
    first = std::min(first, block);
    last = std::max(last, block);
  };
  extend(life.block, life.birth + 1);
  for (const Use& use : life.uses) extend(use.block, use.position + 1);
  while (!entered.empty()) {
    for (const Schedule::Edge& edge : schedule_.blocks()[entered.pop_back_val()].ways_in)
      extend(edge.from, position_of(starts_[edge.from + 1]));
  }
  for (unsigned block = first; block <= last; ++block) {
    const unsigned end = std::exchange(live_until_[block], 0);
    if (end == 0) continue;
    const unsigned begin = block == life.block ? life.birth : position_of(starts_[block]);
    if (!life.ranges.empty() && life.ranges.back().end == begin) {
      life.ranges.back().end = end;
    } else {
      life.ranges.push_back({begin, end});
    }
  }
}

void Homes::choose_home(Life& life) {
  const float cost_if_lost = kAccessesOfSaving * cost_of_calls(life);
  const llvm::SmallVector<Location, 4> shared = homes_of_relatives(life);
  float least_cost = life.weight;
  for (const Location place : registers_for(life.value->getType())) {
    const Register& candidate = register_at(place);
    float cost = !is_kept_in_calls(place) ? cost_if_lost : candidate.is_used ? 0 : kAccessesOfSaving;
    if (llvm::is_contained(shared, place)) cost -= kWorthOfSharing * life.weight;
    const auto is_free = [&](const Range& range) { return candidate.taken.find_first_in(range.begin, range.end) < 0; };
    if (cost >= least_cost || !llvm::all_of(life.ranges, is_free)) continue;
    least_cost = cost;
    life.home = place;
  }
  if (life.home.kind == Kind::nowhere) {
    life.home = new_slot();
    return;
  }

  Register& chosen = register_at(life.home);
  for (const Range& range : life.ranges) chosen.taken.set(range.begin, range.end);
  if (std::exchange(chosen.is_used, true)) return;
  if (is_kept_in_calls(life.home)) {
    kept_.push_back(life.home.integer_register());
  } else if (!call_positions_.empty()) {
    chosen.save_slot = new_slot();
  }
}

float Homes::cost_of_calls(const Life& life) const {
  const auto calls_up_to = [&](unsigned position) { return calls_before_[(position + 1) / kPositionsOfInstruction]; };
  float calls = 0;
  for (const Range& range : life.ranges) calls += calls_up_to(range.end) - calls_up_to(range.begin);
  return calls;
}

/// Sharing a register with one of these saves a move.
llvm::SmallVector<Location, 4> Homes::homes_of_relatives(const Life& life) const {
  llvm::SmallVector<Location, 4> places;
  if (const auto* phi = llvm::dyn_cast<llvm::PHINode>(life.value)) {
    for (Value* input : phi->incoming_values()) places.push_back(of(root_of(input)));
  } else if (const auto* operation = llvm::dyn_cast<llvm::BinaryOperator>(life.value)) {
    places.push_back(of(root_of(operation->getOperand(0))));
  } else if (const auto* argument = llvm::dyn_cast<llvm::Argument>(life.value); argument && argument->getArgNo() == 0) {
    return {Location::of(x86::rdi)};
  }
  for (const llvm::User* user : life.value->users()) {
    if (llvm::isa<llvm::PHINode>(user) || (llvm::isa<llvm::BinaryOperator>(user) && user->getOperand(0) == life.value))
      places.push_back(of(user));
  }
  return places;
}

Location Homes::new_slot() { return {Kind::slot, std::exchange(end_of_slots_, end_of_slots_ + kSlotBytes)}; }

Homes::Register& Homes::register_at(Location place) {
  return registers_[place.number + (place.kind == Kind::real_register ? kRegistersInFile : 0)];
}

}  // namespace cojvm::jit::direct
