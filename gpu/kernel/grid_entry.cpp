// How the threads of a device share out the iterations of a kernel that has no tiles.

#include "gpu/kernel/entry_function.hpp"

namespace cojvm::gpu {
namespace {

using jit::Emitter;
using llvm::Value;
using Position = EntryFunction::Position;
namespace intrinsic = llvm::Intrinsic;

/// A thread's indices along one dimension.
struct Walk {
  Value* first;
  Value* end;
  Value* step;
};

/// A search or a count does so little with each load that a thread needs several under way.
bool waits_for_loads(const EntryFunction& entry) {
  constexpr unsigned kLightInstructions = 80;
  return (entry.code.has_choice() || !entry.code.bins.empty()) && !entry.code.traits.has_open_loops &&
         entry.iteration.getInstructionCount() <= kLightInstructions;
}

void emit_nest(EntryFunction& entry, std::span<const Walk> walks, unsigned dimension, EntryFunction::Indices indices) {
  if (dimension == entry.code.dimensions) return entry.run_iteration(indices);
  Emitter& ir = entry.ir;
  Walk walk = walks[dimension];
  const auto pass = [&](Value* index) {
    indices[dimension] = index;
    emit_nest(entry, walks, dimension + 1, indices);
  };
  if (dimension + 1 == entry.code.dimensions && waits_for_loads(entry)) {
    constexpr unsigned kPasses = 4;
    const auto steps = [&](unsigned count) { return ir.CreateMul(walk.step, ir.getInt32(count)); };
    Value* rest = ir.new_variable(ir.getInt32Ty());
    ir.CreateStore(walk.first, rest);
    entry.loop(walk.first, ir.CreateBinaryIntrinsic(intrinsic::usub_sat, walk.end, steps(kPasses - 1)), steps(kPasses),
               [&](Value* index) {
                 for (unsigned k = 0; k < kPasses; ++k) pass(ir.CreateNUWAdd(index, steps(k)));
                 ir.CreateStore(ir.CreateAdd(index, steps(kPasses)), rest);
               });
    walk.first = ir.CreateLoad(ir.getInt32Ty(), rest);
  }
  entry.loop(walk.first, walk.end, walk.step, pass);
}

Value* flat_thread(EntryFunction& entry, unsigned axis) {
  Value* first = entry.ir.CreateMul(entry.position(Position::block, axis), entry.position(Position::threads, axis));
  return entry.ir.CreateAdd(first, entry.position(Position::thread, axis));
}

Value* combine(Emitter& ir, const Reduction& reduction, Value* a, Value* b) {
  const bool is_real = a->getType()->isFloatingPointTy();
  if (reduction.op == Reduction::Op::sum) return is_real ? ir.CreateFAdd(a, b) : ir.CreateAdd(a, b);
  if (reduction.op == Reduction::Op::product) return is_real ? ir.CreateFMul(a, b) : ir.CreateMul(a, b);
  if (reduction.op == Reduction::Op::bit_and) return ir.CreateAnd(a, b);
  if (reduction.op == Reduction::Op::bit_or) return ir.CreateOr(a, b);
  if (reduction.op == Reduction::Op::bit_xor) return ir.CreateXor(a, b);
  if (reduction.op == Reduction::Op::least)
    return ir.CreateBinaryIntrinsic(is_real ? intrinsic::minimum : intrinsic::smin, a, b);
  return ir.CreateBinaryIntrinsic(is_real ? intrinsic::maximum : intrinsic::smax, a, b);
}

/// One value for each reduction.
using Partials = std::vector<Value*>;

/// As Total::add: whether the choice takes `b`.
Value* prefers_second(Emitter& ir, const Reduction& choice, const Partials& a, const Partials& b) {
  Value* is_later = ir.CreateICmpSGT(b[choice.position], a[choice.position]);
  Value* greater = (choice.prefers_greater() ? b : a)[choice.key];
  Value* less = (choice.prefers_greater() ? a : b)[choice.key];
  const bool is_real = less->getType()->isFloatingPointTy();
  Value* is_tie = is_real ? ir.CreateFCmpOEQ(greater, less) : ir.CreateICmpEQ(greater, less);
  Value* wins = ir.CreateSelect(is_tie, choice.prefers_later() ? is_later : ir.CreateNot(is_later),
                                is_real ? ir.CreateFCmpOGT(greater, less) : ir.CreateICmpSGT(greater, less));
  return ir.CreateAnd(ir.CreateIsNotNeg(b[choice.position]), ir.CreateOr(ir.CreateIsNeg(a[choice.position]), wins));
}

/// Combines a block's strands in pairs, in two steps: sixteen threads take sixteen each, and one takes theirs.
class BlockTree {
 public:
  explicit BlockTree(EntryFunction& entry) : entry_(entry), ir_(entry.ir) {}

  void emit() {
    Value* thread = entry_.position(Position::thread, 0);
    const std::size_t count = entry_.code.reductions.size();
    for (std::size_t i = 0; i < count; ++i) {
      groups_.push_back(entry_.shared_array(type_of(i), kGroup * kPitch));
      ir_.CreateStore(ir_.CreateLoad(type_of(i), entry_.accumulator(i)),
                      place(i, ir_.CreateUDiv(thread, ir_.getInt32(kGroup)), ir_.CreateAnd(thread, kGroup - 1)));
    }
    entry_.barrier();
    entry_.only_if(ir_.CreateICmpULT(thread, ir_.getInt32(kGroup)), [&] {
      const Partials totals =
          tree(0, kGroup, [&](std::size_t i, unsigned member) { return place(i, thread, ir_.getInt32(member)); });
      for (std::size_t i = 0; i < count; ++i) ir_.CreateStore(totals[i], place(i, thread, ir_.getInt32(0)));
    });
    entry_.barrier();
    entry_.only_if(ir_.CreateIsNull(thread), [&] {
      const Partials totals =
          tree(0, kGroup, [&](std::size_t i, unsigned group) { return place(i, ir_.getInt32(group), thread); });
      for (std::size_t i = 0; i < count; ++i)
        ir_.CreateStore(totals[i], entry_.partial(i, entry_.position(Position::block, 0)));
    });
  }

 private:
  static constexpr unsigned kGroup = 16;
  static_assert(kGroup * kGroup == kThreadsPerBlock);
  /// Odd, so that the groups start in different banks.
  static constexpr unsigned kPitch = kGroup + 1;

  llvm::Type* type_of(std::size_t reduction) { return ir_.stack_type(entry_.code.reductions[reduction].type); }

  Value* place(std::size_t reduction, Value* group, Value* member) {
    Value* index = ir_.CreateAdd(ir_.CreateMul(group, ir_.getInt32(kPitch)), member);
    return ir_.CreateInBoundsGEP(type_of(reduction), groups_[reduction], index);
  }

  Partials tree(unsigned first, unsigned count, llvm::function_ref<Value*(std::size_t reduction, unsigned)> leaf) {
    const std::vector<Reduction>& reductions = entry_.code.reductions;
    Partials totals;
    if (count == 1) {
      for (std::size_t i = 0; i < reductions.size(); ++i) totals.push_back(ir_.CreateLoad(type_of(i), leaf(i, first)));
      return totals;
    }
    const Partials left = tree(first, count / 2, leaf);
    const Partials right = tree(first + count / 2, count / 2, leaf);
    for (std::size_t i = 0; i < reductions.size(); ++i) {
      totals.push_back(reductions[i].is_choice()
                           ? ir_.CreateSelect(prefers_second(ir_, reductions[i], left, right), right[i], left[i])
                           : combine(ir_, reductions[i], left[i], right[i]));
    }
    return totals;
  }

  EntryFunction& entry_;
  Emitter& ir_;
  std::vector<Value*> groups_;
};

}  // namespace

void emit_grid(EntryFunction& entry) {
  entry.open_bins();
  std::vector<Walk> walks;
  for (unsigned dimension = 0; dimension < entry.code.dimensions; ++dimension) {
    const unsigned axis = entry.code.dimensions - 1 - dimension;
    Value* all = entry.ir.CreateMul(entry.position(Position::blocks, axis), entry.position(Position::threads, axis));
    walks.push_back({flat_thread(entry, axis), entry.extent(dimension), all});
  }
  emit_nest(entry, walks, 0, entry.zeros());
  entry.end_iterations();
  entry.close_bins();
  entry.ir.CreateRetVoid();
}

// Each thread is one strand.
void emit_strands(EntryFunction& entry) {
  Emitter& ir = entry.ir;
  entry.open_bins();
  std::vector<Walk> walks(entry.code.dimensions);
  Value* number = flat_thread(entry, 0);
  for (unsigned dimension = entry.code.dimensions; dimension-- > 0;) {
    Value* lanes = entry.power_of_two(entry.lane_bits(dimension));
    walks[dimension] = {ir.CreateAnd(number, ir.CreateSub(lanes, ir.getInt32(1))), entry.extent(dimension), lanes};
    number = ir.CreateLShr(number, entry.lane_bits(dimension));
  }
  Value* band_bits = ir.CreateAdd(entry.lane_bits(0), entry.depth_bits());
  Value* band_start = ir.CreateShl(number, band_bits);
  walks[0].first = ir.CreateAdd(band_start, walks[0].first);
  walks[0].end = entry.least(walks[0].end, ir.CreateAdd(band_start, entry.power_of_two(band_bits)));
  emit_nest(entry, walks, 0, entry.zeros());
  entry.end_iterations();
  entry.close_bins();
  BlockTree(entry).emit();
  ir.CreateRetVoid();
}

}  // namespace cojvm::gpu
