#pragma once

#include "gpu/kernel/entry_points.hpp"
#include "jit/frontend/emitter.hpp"

namespace cojvm::gpu {

enum class Target : std::uint8_t { cores, gpu, simulator };

/// An entry point that is being written. Indices and counts are unsigned, and have 32 bits.
class EntryFunction {
 public:
  using Value = llvm::Value;
  /// From the start of the launch.
  using Indices = std::array<Value*, kParallelDimensions>;
  enum class Position : std::uint8_t { thread, threads, block, blocks };

  EntryFunction(llvm::Function& iteration_function, const KernelCode& kernel_code, Target target);

  Value* extent(unsigned dimension) { return ir.CreateTrunc(parameters_[kExtents + dimension], ir.getInt32Ty()); }
  /// As in Strands.
  Value* lane_bits(unsigned dimension) { return strand_byte(offsetof(Strands, lane_bits) + dimension); }
  Value* depth_bits() { return strand_byte(offsetof(Strands, depth_bits)); }
  Value* power_of_two(Value* bits) { return ir.CreateShl(ir.getInt32(1), bits); }
  Value* least(Value* a, Value* b) { return ir.CreateBinaryIntrinsic(llvm::Intrinsic::umin, a, b); }
  Value* accumulator(std::size_t number) { return slot(accumulators_, number); }
  /// The place of a reduction's partial result.
  Value* partial(std::size_t reduction, Value* index);
  Indices zeros() { return {ir.getInt32(0), ir.getInt32(0), ir.getInt32(0)}; }

  std::vector<Value*> iteration_arguments(const Indices& indices);
  /// A thread takes its iterations in ascending order, so at its first failure it may skip to `end_iterations`.
  void run_iteration(const Indices& indices);
  void end_iterations();

  /// `end + step` must not wrap.
  void loop(Value* first, Value* end, Value* step, llvm::function_ref<void(Value* index)> body);
  void only_if(Value* condition, llvm::function_ref<void()> body);

  // These three are for devices.
  Value* position(Position which, unsigned axis);
  /// Every thread of the block must come to it.
  void barrier();
  /// An array that the block's threads share, aligned to 16 bytes.
  Value* shared_array(llvm::Type* element, std::size_t count);

  /// The thread's number in its block, and how many that has.
  Value* thread_in_block();
  Value* block_size();
  Target target() const { return target_; }

  /// A device's block keeps few bins in its shared memory. Every thread must come to both.
  void open_bins();
  void close_bins();
  /// Gives a block kernel's iteration its shared memory.
  void share(Value* memory) { accumulators_ = memory; }

  jit::Emitter ir;
  const KernelCode& code;
  llvm::Function& iteration;

 private:
  Value* slot(Value* array, std::size_t index) { return ir.at(array, index * sizeof(vm::Value)); }
  Value* strand_byte(std::size_t offset);
  Value* pointer(EntryParameter parameter);
  void begin_function();

  const Target target_;
  std::vector<Value*> parameters_;
  Value* arguments_ = nullptr;
  Value* accumulators_ = nullptr;
  llvm::BasicBlock* done_ = nullptr;
  std::size_t shared_bytes_ = 0;
  Value* shared_bins_ = nullptr;
};

// Each of these writes a whole body. entry_points.hpp says how they are called.

/// For a core.
void emit_loops(EntryFunction& entry);
/// For a device, without reductions and with them.
void emit_grid(EntryFunction& entry);
void emit_strands(EntryFunction& entry);
/// For one thread of a block kernel.
void emit_block_thread(EntryFunction& entry);

}  // namespace cojvm::gpu
