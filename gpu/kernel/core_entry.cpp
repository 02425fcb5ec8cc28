// The loops in which a core runs a kernel.

#include "gpu/kernel/entry_function.hpp"

namespace cojvm::gpu {
namespace {

using llvm::Value;

/// A core's extents are below kMaxIterations. Knowing that, LLVM steps through arrays with pointers.
void mark_as_signed(llvm::PHINode& counter) {
  llvm::cast<llvm::Instruction>(counter.getIncomingValue(1))->setHasNoSignedWrap();
}

class CoreLoops {
 public:
  explicit CoreLoops(EntryFunction& entry) : entry_(entry), ir_(entry.ir), indices_(entry.zeros()) {}

  /// `strand` is the number so far, from the lanes of the outer dimensions.
  void emit(unsigned dimension, Value* strand) {
    if (dimension == entry_.code.dimensions) return run_in(strand);
    Value* extent = entry_.extent(dimension);
    Value* lanes = entry_.power_of_two(entry_.lane_bits(dimension));
    Value* first_strand = ir_.CreateShl(strand, entry_.lane_bits(dimension));
    if (dimension + 1 < entry_.code.dimensions || !entry_.code.has_ordered_reduction()) {
      entry_.loop(ir_.getInt32(0), extent, ir_.getInt32(1), [&](Value* index) {
        indices_[dimension] = index;
        emit(dimension + 1, ir_.CreateAdd(first_strand, ir_.CreateAnd(index, ir_.CreateSub(lanes, ir_.getInt32(1)))));
      });
      if (dimension + 1 == entry_.code.dimensions) mark_as_signed(*llvm::cast<llvm::PHINode>(indices_[dimension]));
      return;
    }
    // One round of the lanes at a time, which then lie side by side and can be vectorised.
    entry_.loop(ir_.getInt32(0), extent, lanes, [&](Value* round) {
      entry_.loop(ir_.getInt32(0), entry_.least(lanes, ir_.CreateSub(extent, round)), ir_.getInt32(1),
                  [&](Value* lane) {
                    indices_[dimension] = ir_.CreateNUWAdd(round, lane);
                    run_in(ir_.CreateNUWAdd(first_strand, lane));
                  });
    });
  }

 private:
  void run_in(Value* strand) {
    for_ordered([&](std::size_t i, llvm::Type* type, llvm::MDNode* tag) {
      ir_.CreateStore(ir_.load(type, entry_.partial(i, strand), tag), entry_.accumulator(i));
    });
    entry_.run_iteration(indices_);
    for_ordered([&](std::size_t i, llvm::Type* type, llvm::MDNode* tag) {
      ir_.store(ir_.CreateLoad(type, entry_.accumulator(i)), entry_.partial(i, strand), tag);
    });
  }

  void for_ordered(llvm::function_ref<void(std::size_t, llvm::Type*, llvm::MDNode*)> visit) {
    for (std::size_t i = 0; i < entry_.code.reductions.size(); ++i) {
      const Reduction& reduction = entry_.code.reductions[i];
      if (reduction.depends_on_order())
        visit(i, ir_.stack_type(reduction.type), ir_.alias_tag(fmt::format("strands{}", i)));
    }
  }

  EntryFunction& entry_;
  jit::Emitter& ir_;
  EntryFunction::Indices indices_;
};

}  // namespace

void emit_loops(EntryFunction& entry) {
  jit::Emitter& ir = entry.ir;
  CoreLoops(entry).emit(0, ir.getInt32(0));
  entry.end_iterations();
  for (std::size_t i = 0; i < entry.code.reductions.size(); ++i) {
    const Reduction& reduction = entry.code.reductions[i];
    if (reduction.depends_on_order()) continue;
    ir.CreateStore(ir.CreateLoad(ir.stack_type(reduction.type), entry.accumulator(i)),
                   entry.partial(i, ir.getInt32(0)));
  }
  ir.CreateRetVoid();
}

}  // namespace cojvm::gpu
