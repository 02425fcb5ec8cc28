#pragma once

#include <llvm/IR/Instructions.h>

#include <map>

#include "gpu/kernel/kernel.hpp"

namespace cojvm::gpu {

/// The parameters of the iteration function.
enum IterationParameter : unsigned { kArgumentsParameter, kAccumulatorsParameter, kIndexParameters };
/// What follows the accumulators: the iteration's number for a choice or a log, the address of the bins, and where
/// additions are noted. In a block kernel that parameter is the shared memory instead.
enum AccumulatorSlot : unsigned { kPositionSlot = kMaxReductions, kBinsSlot, kAdditionsSlot, kAccumulatorSlots };

/// `i32 (i32 is_of_block, i32 axis)`: the index of a block kernel's thread, or of its block.
inline constexpr const char* kPositionName = "cojvm.position";
/// `void ()`.
inline constexpr const char* kBarrierName = "cojvm.barrier";

/// One iteration as the front end leaves it, with notes for the analysis.
struct Outline {
  /// A local that one iteration hands to the next.
  struct Carried {
    std::uint16_t local;
    std::uint32_t argument;      ///< Its value before the loop.
    llvm::Instruction* current;  ///< Stands for its value in this iteration.
    llvm::Value* next = nullptr;
    std::uint32_t cursor_offset = 0;  ///< As in Induction.
  };
  struct Accumulation {
    llvm::AllocaInst* variable;
    llvm::LoadInst* initial;
  };
  struct DirectAccess {
    llvm::Instruction* instruction;
    llvm::Value* index;
  };

  llvm::Function* function = nullptr;
  llvm::BasicBlock* end = nullptr;     ///< Where an iteration that does not fail ends, if any does.
  llvm::BasicBlock* result = nullptr;  ///< Where all return.
  std::vector<llvm::BasicBlock*> exits;
  std::vector<llvm::BasicBlock*> failures;
  std::map<const llvm::BasicBlock*, std::uint32_t> loop_headers;  ///< Of the nest's own method, with their bcis.

  std::vector<llvm::Value*> arguments;  // These two match Kernel::arguments.
  std::vector<std::uint64_t> argument_values;
  /// Of the arguments that are arrays now.
  std::map<std::uint32_t, std::int32_t> array_lengths;
  std::vector<Accumulation> accumulations;  // Matches Kernel::accumulators.
  std::vector<DirectAccess> accesses;       // Matches Kernel::accesses.
  std::vector<Carried> carried;

  std::set<const vm::Field*> written_fields;
  std::set<vm::Class*> allocated_classes;
  bool stores_reference_elements = false;
  llvm::AllocaInst* random_state = nullptr;
  /// After these blocks, their iteration runs again.
  std::vector<llvm::BasicBlock*> repetitions;

  /// Adds it to the kernel, and gives the variable that holds its value.
  llvm::AllocaInst* add_accumulator(Kernel& kernel, const Accumulator& accumulator);
  /// Takes those with these numbers off both lists.
  void remove_accesses(Kernel& kernel, const std::set<std::size_t>& numbers);

  /// Adds the argument to the kernel, and its load to the entry block.
  llvm::Value* add_argument(Kernel& kernel, const Argument& argument, std::uint64_t value);
  std::optional<std::uint32_t> argument_number(const llvm::Value* value) const;
};

enum class Memory : std::uint8_t { heap, own, either };

/// Whether a pointer in the iteration function points into the heap, or to the function's parameters and variables.
Memory memory_of(const llvm::Value* pointer);

}  // namespace cojvm::gpu
