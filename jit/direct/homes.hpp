#pragma once

#include <llvm/ADT/BitVector.h>

#include "jit/direct/location.hpp"
#include "jit/direct/schedule.hpp"

namespace cojvm::jit::direct {

/// Gives each value a register or a slot, which it keeps wherever it is live. Values choose in the order of how much
/// they are used for the room they take. A register that calls do not keep is saved and restored around each.
class Homes {
 public:
  /// Slots begin at `first_slot` bytes above the stack pointer.
  Homes(llvm::Function& function, const Schedule& schedule, std::uint32_t first_slot);

  /// Nowhere for a result that nothing needs.
  Location of(const llvm::Value* value) const;
  /// Of each scheduled block, those that need code, without the phis.
  std::span<llvm::Instruction* const> instructions_of(unsigned block) const;
  /// The registers that this call would destroy, each with a slot for it.
  llvm::SmallVector<std::pair<Location, Location>, 8> saved_around(const llvm::Instruction& call) const;
  /// Those in use that the function must keep for its caller.
  const std::vector<x86::Gpq>& kept_registers() const { return kept_; }
  std::uint32_t end_of_slots() const { return end_of_slots_; }

 private:
  /// An instruction reads at its position, a call destroys registers at the next, and the result comes after that.
  static constexpr unsigned kPositionsOfInstruction = 3;
  static constexpr unsigned kRegisterFiles = 2;
  static constexpr unsigned kRegistersInFile = 16;

  struct Range {
    unsigned begin, end;
  };
  struct Use {
    unsigned block, position;
  };
  struct Life {
    llvm::Value* value;
    unsigned block = 0;
    unsigned birth = 0;
    llvm::SmallVector<Use, 2> uses;
    llvm::SmallVector<Range, 2> ranges;
    /// What living in a slot would cost, in accesses for each call of the function.
    float weight = 0;
    Location home;
  };
  struct Register {
    llvm::BitVector taken;
    Location save_slot;
    bool is_used = false;
  };

  void list_instructions();
  void find_uses();
  void note_use(llvm::Value* operand, unsigned block, unsigned position, float weight);
  Life& life_of(llvm::Value* value);
  void find_ranges(Life& life);
  void choose_home(Life& life);
  float cost_of_calls(const Life& life) const;
  llvm::SmallVector<Location, 4> homes_of_relatives(const Life& life) const;
  Location new_slot();
  unsigned position_of(unsigned instruction) const { return instruction * kPositionsOfInstruction; }
  Register& register_at(Location place);

  const Schedule& schedule_;
  /// A null before each block's stands for its phis.
  std::vector<llvm::Instruction*> instructions_;
  /// By block, and one more: the number of its null.
  std::vector<unsigned> starts_;
  llvm::DenseMap<const llvm::Instruction*, unsigned> call_positions_;
  /// By instruction: how often the calls before it run, all together.
  std::vector<float> calls_before_;

  std::vector<Life> lives_;
  llvm::DenseMap<const llvm::Value*, unsigned> life_numbers_;
  /// By block, for one value at a time: the position up to which it is live there, or zero.
  std::vector<unsigned> live_until_;

  std::array<Register, kRegisterFiles * kRegistersInFile> registers_;
  std::vector<x86::Gpq> kept_;
  std::uint32_t end_of_slots_;
};

/// Whether the instruction becomes a call, and not just a few instructions.
bool is_real_call(const llvm::Instruction& instruction);

}  // namespace cojvm::jit::direct
