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

void emit_nest(EntryFunction& entry, std::span<const Walk> walks, unsigned dimension, EntryFunction::Indices indices) {
  if (dimension == entry.code.dimensions) return entry.run_iteration(indices);
  entry.loop(walks[dimension].first, walks[dimension].end, walks[dimension].step, [&](Value* index) {
    indices[dimension] = index;
    emit_nest(entry, walks, dimension + 1, indices);
  });
}

Value* flat_thread(EntryFunction& entry, unsigned axis) {
  Value* first = entry.ir.CreateMul(entry.position(Position::block, axis), entry.position(Position::threads, axis));
  return entry.ir.CreateAdd(first, entry.position(Position::thread, axis));
}

Value* combine(Emitter& ir, const Reduction& reduction, Value* a, Value* b) {
  const bool is_real = a->getType()->isFloatingPointTy();
  if (reduction.op == Reduction::Op::sum) return is_real ? ir.CreateFAdd(a, b) : ir.CreateAdd(a, b);
  if (reduction.op == Reduction::Op::product) return is_real ? ir.CreateFMul(a, b) : ir.CreateMul(a, b);
  if (reduction.op == Reduction::Op::least)
    return ir.CreateBinaryIntrinsic(is_real ? intrinsic::minimum : intrinsic::smin, a, b);
  return ir.CreateBinaryIntrinsic(is_real ? intrinsic::maximum : intrinsic::smax, a, b);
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
      for (std::size_t i = 0; i < count; ++i) {
        Value* total = tree(i, 0, kGroup, [&](unsigned member) { return place(i, thread, ir_.getInt32(member)); });
        ir_.CreateStore(total, place(i, thread, ir_.getInt32(0)));
      }
    });
    entry_.barrier();
    entry_.only_if(ir_.CreateIsNull(thread), [&] {
      for (std::size_t i = 0; i < count; ++i) {
        Value* total = tree(i, 0, kGroup, [&](unsigned group) { return place(i, ir_.getInt32(group), thread); });
        ir_.CreateStore(total, entry_.partial(i, entry_.position(Position::block, 0)));
      }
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

  Value* tree(std::size_t reduction, unsigned first, unsigned count, llvm::function_ref<Value*(unsigned)> leaf) {
    if (count == 1) return ir_.CreateLoad(type_of(reduction), leaf(first));
    Value* left = tree(reduction, first, count / 2, leaf);
    return combine(ir_, entry_.code.reductions[reduction], left, tree(reduction, first + count / 2, count / 2, leaf));
  }

  EntryFunction& entry_;
  Emitter& ir_;
  std::vector<Value*> groups_;
};

}  // namespace

void emit_grid(EntryFunction& entry) {
  std::vector<Walk> walks;
  for (unsigned dimension = 0; dimension < entry.code.dimensions; ++dimension) {
    const unsigned axis = entry.code.dimensions - 1 - dimension;
    Value* all = entry.ir.CreateMul(entry.position(Position::blocks, axis), entry.position(Position::threads, axis));
    walks.push_back({flat_thread(entry, axis), entry.extent(dimension), all});
  }
  emit_nest(entry, walks, 0, entry.zeros());
  entry.end_iterations();
  entry.ir.CreateRetVoid();
}

// Each thread is one strand.
void emit_strands(EntryFunction& entry) {
  Emitter& ir = entry.ir;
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
  BlockTree(entry).emit();
  ir.CreateRetVoid();
}

}  // namespace cojvm::gpu
