// A device's entry point for a TilePlan. With `stage` for a stretch of passes:
//
//     fetch the first stage into registers
//     for each stage:
//       barrier; put it in shared memory; barrier
//       fetch the next, which arrives meanwhile
//       make its passes
//     finish each iteration
//
// Tiles at the edges repeat the last iteration, and stages the last pass, so every load is one that the nest makes.

#include <llvm/Transforms/Utils/BasicBlockUtils.h>
#include <llvm/Transforms/Utils/Local.h>

#include <bit>
#include <map>

#include "gpu/kernel/outline.hpp"
#include "gpu/kernel/tile_plan.hpp"

namespace cojvm::gpu {
namespace {

using jit::Emitter;
using llvm::Instruction;
using llvm::Value;
using Values = llvm::DenseMap<const Value*, Value*>;
using Position = EntryFunction::Position;

/// Passes are unrolled up to this many instructions, so that the loads of many wait together.
constexpr unsigned kUnrolledSize = 256;
constexpr unsigned kMaxUnrolledPasses = 32;

/// Repeats the iteration function's code for one iteration, elsewhere.
class Replica {
 public:
  /// What is the same in all passes goes before `setup`.
  Replica(const TilePlan& plan, llvm::Function& iteration, llvm::ArrayRef<Value*> arguments, Instruction* setup)
      : plan_(&plan), setup_(setup) {
    for (unsigned i = 0; i < arguments.size(); ++i) fixed_[iteration.getArg(i)] = arguments[i];
  }

  Value* fixed(Value* value) {
    Emitter ir(setup_);
    return repeat(ir, value, fixed_, [&](Value* operand) { return fixed(operand); });
  }

  /// `known` has the pass's counters, and what else is not to be computed.
  Value* in_pass(Emitter& ir, Value* value, Values& known) {
    if (!plan_->influences.varies_in_loop(value)) return fixed(value);
    return repeat(ir, value, known, [&](Value* operand) { return in_pass(ir, operand, known); });
  }

  Values counters_in(Emitter& ir, Value* pass) {
    Values known;
    for (const auto& [phi, start, step] : plan_->counters) {
      known[phi] = ir.CreateAdd(fixed(start), ir.CreateMul(ir.CreateZExtOrTrunc(pass, phi->getType()), fixed(step)));
    }
    return known;
  }

 private:
  static Value* repeat(Emitter& ir, Value* value, Values& known, llvm::function_ref<Value*(Value*)> of_operand) {
    if (Value* found = known.lookup(value)) return found;
    auto* instruction = llvm::dyn_cast<Instruction>(value);
    if (instruction == nullptr) return value;
    Instruction* copy = instruction->clone();
    for (llvm::Use& operand : copy->operands()) operand = of_operand(operand);
    return known[value] = ir.Insert(copy);
  }

  const TilePlan* plan_;
  Instruction* setup_;
  Values fixed_;
};

class TiledEntry {
 public:
  TiledEntry(EntryFunction& entry, const TilePlan& plan) : entry_(entry), ir_(entry.ir), plan_(plan) {}

  void emit() {
    find_place();
    for (unsigned y = 0; y < plan_.side; ++y) {
      for (unsigned x = 0; x < plan_.side; ++x) add_member(x, y);
    }
    passes_ = replica_for(entry_.zeros(), landmark()).fixed(plan_.passes);
    entry_.only_if(ir_.CreateIsNotNull(passes_), [&] { emit_loop(); });
    for (const Member& member : members_) finish(member);
    entry_.end_iterations();
    ir_.CreateRetVoid();
  }

 private:
  /// One of the iterations that a thread computes.
  struct Member {
    unsigned column, row;  ///< In the thread's square.
    Value* x;              ///< In the tile.
    Value* y;
    std::vector<llvm::AllocaInst*> carried;
    std::optional<Replica> replica;
  };
  /// One of the elements that a thread fetches for each stage.
  struct Fetch {
    std::size_t operand;
    Value* item;
    Value* pass;  ///< In the stage.
    Replica replica;
    llvm::AllocaInst* fetched;
  };

  Value* number(unsigned value) { return ir_.getInt32(value); }
  unsigned x_dimension() const { return entry_.code.dimensions - 1; }

  /// An instruction that does nothing, before which code can be put later.
  Instruction* landmark() { return ir_.Insert(new llvm::FreezeInst(number(0))); }

  Replica replica_for(const EntryFunction::Indices& indices, Instruction* setup) {
    const llvm::IRBuilderBase::InsertPointGuard restore(ir_);
    ir_.SetInsertPoint(setup);
    return {plan_, entry_.iteration, entry_.iteration_arguments(indices), setup};
  }

  void find_place() {
    thread_ = ir_.CreateAnd(entry_.position(Position::thread, 0), kThreadsPerBlock - 1);
    const unsigned computing = plan_.threads.width * plan_.threads.height;
    computes_ = ir_.CreateICmpULT(thread_, number(computing));
    corner_ = entry_.zeros();
    Value* rest = entry_.position(Position::block, 0);
    for (unsigned d = x_dimension() + 1; d-- > 0;) {
      const unsigned size = d == x_dimension() ? plan_.size().width : d + 1 == x_dimension() ? plan_.size().height : 1;
      Value* tiles = ir_.CreateUDiv(ir_.CreateAdd(entry_.extent(d), number(size - 1)), number(size));
      corner_[d] = ir_.CreateMul(d == 0 ? rest : ir_.CreateURem(rest, tiles), number(size));
      rest = ir_.CreateUDiv(rest, tiles);
    }
  }

  /// For a place in the tile. They may lie outside the nest.
  EntryFunction::Indices indices_at(Value* x, Value* y) {
    EntryFunction::Indices indices = corner_;
    indices[x_dimension()] = ir_.CreateAdd(indices[x_dimension()], x);
    if (x_dimension() > 0) indices[x_dimension() - 1] = ir_.CreateAdd(indices[x_dimension() - 1], y);
    return indices;
  }

  EntryFunction::Indices nearest_indices_to(Value* x, Value* y) {
    EntryFunction::Indices indices = indices_at(x, y);
    for (unsigned d = 0; d <= x_dimension(); ++d)
      indices[d] = entry_.least(indices[d], ir_.CreateSub(entry_.extent(d), number(1)));
    return indices;
  }

  void add_member(unsigned column, unsigned row) {
    const auto along = [&](Value* thread, unsigned threads, unsigned offset) {
      return ir_.CreateAdd(ir_.CreateMul(ir_.CreateAnd(thread, threads - 1), number(plan_.side)), number(offset));
    };
    Member& member =
        members_.emplace_back(column, row, along(thread_, plan_.threads.width, column),
                              along(ir_.CreateUDiv(thread_, number(plan_.threads.width)), plan_.threads.height, row));
    for (const TilePlan::Carried& carried : plan_.carried) {
      member.carried.push_back(ir_.new_variable(carried.next->getType()));
      ir_.CreateStore(llvm::Constant::getNullValue(carried.next->getType()), member.carried.back());
    }
  }

  llvm::Type* type_of(std::size_t operand) const { return plan_.operands[operand].load->getType(); }

  // What a thread reads at one go lies side by side: in a square its items, and in a line its passes.
  bool has_rows_of_items(std::size_t operand) const {
    return plan_.side > 1 && plan_.items_of(plan_.operands[operand]) > 1;
  }
  unsigned pitch_of(std::size_t operand) const {
    const unsigned padding = kTilePadding / ir_.module().getDataLayout().getTypeAllocSize(type_of(operand));
    return (has_rows_of_items(operand) ? plan_.items_of(plan_.operands[operand]) : plan_.depth) + padding;
  }

  Value* staged_place(std::size_t operand, Value* item, Value* pass, unsigned more_items, unsigned more_passes) {
    const unsigned pitch = pitch_of(operand);
    const auto [item_step, pass_step] = has_rows_of_items(operand) ? std::pair(1U, pitch) : std::pair(pitch, 1U);
    Value* index = ir_.CreateAdd(ir_.CreateMul(item, number(item_step)), ir_.CreateMul(pass, number(pass_step)));
    return ir_.CreateConstInBoundsGEP1_32(type_of(operand),
                                          ir_.CreateInBoundsGEP(type_of(operand), tiles_[operand], index),
                                          more_items * item_step + more_passes * pass_step);
  }

  /// Neighbouring threads take neighbouring elements.
  void plan_fetches(std::size_t index) {
    const TilePlan::Operand& operand = plan_.operands[index];
    const unsigned items = plan_.items_of(operand);
    tiles_.push_back(
        entry_.shared_array(type_of(index), (has_rows_of_items(index) ? plan_.depth : items) * pitch_of(index)));
    const unsigned elements = items * plan_.depth;
    const unsigned fast_count = operand.walks_row ? plan_.depth : items;
    Value* own = ir_.CreateAnd(thread_, elements - 1);
    for (unsigned first = 0; first < elements; first += kThreadsPerBlock) {
      Value* fast = ir_.CreateAnd(own, fast_count - 1);
      Value* slow = ir_.CreateAdd(ir_.CreateUDiv(own, number(fast_count)), number(first / fast_count));
      Value* item = operand.walks_row ? slow : fast;
      const EntryFunction::Indices indices = operand.varies_along_x    ? nearest_indices_to(item, number(0))
                                             : plan_.size().height > 1 ? nearest_indices_to(number(0), item)
                                                                       : corner_;
      fetches_.push_back({index, item, operand.walks_row ? fast : slow, replica_for(indices, landmark()),
                          ir_.new_variable(type_of(index))});
    }
  }

  void fetch(Value* first_pass) {
    Value* last_pass = ir_.CreateSub(ir_.CreateSub(passes_, number(1)), first_pass);
    for (Fetch& one : fetches_) {
      Values known = one.replica.counters_in(ir_, ir_.CreateAdd(first_pass, entry_.least(one.pass, last_pass)));
      ir_.CreateStore(one.replica.in_pass(ir_, plan_.operands[one.operand].load, known), one.fetched);
    }
  }

  void start(Member& member) {
    const EntryFunction::Indices indices = nearest_indices_to(member.x, member.y);
    Replica& replica = member.replica.emplace(replica_for(indices, landmark()));
    for (const auto& [carried, variable] : llvm::zip(plan_.carried, member.carried)) {
      if (carried.start != nullptr) {
        ir_.CreateStore(replica.fixed(carried.start), variable);
      } else if (carried.current != nullptr) {
        Values none;
        ir_.CreateStore(replica.in_pass(ir_, carried.current, none), variable);
      }
    }
  }

  /// Makes pass `first_pass + in_stage + more` for all the thread's iterations.
  void make_pass(Value* first_pass, Value* in_stage, unsigned more) {
    Value* pass = ir_.CreateAdd(first_pass, ir_.CreateAdd(in_stage, number(more)));
    std::map<std::pair<std::size_t, unsigned>, Value*> staged;
    for (Member& member : members_) {
      Values known = member.replica->counters_in(ir_, pass);
      for (std::size_t i = 0; i < plan_.operands.size(); ++i) {
        const TilePlan::Operand& operand = plan_.operands[i];
        const bool is_single = plan_.items_of(operand) == 1;
        Value* item = is_single ? number(0) : operand.varies_along_x ? members_[0].x : members_[0].y;
        const unsigned offset = is_single ? 0 : operand.varies_along_x ? member.column : member.row;
        Value*& value = staged[{i, offset}];
        if (value == nullptr) value = ir_.CreateLoad(type_of(i), staged_place(i, item, in_stage, offset, more));
        known[operand.load] = value;
      }
      for (const auto& [carried, variable] : llvm::zip(plan_.carried, member.carried)) {
        if (carried.current != nullptr) known[carried.current] = ir_.CreateLoad(variable->getAllocatedType(), variable);
      }
      for (const auto& [carried, variable] : llvm::zip(plan_.carried, member.carried)) {
        ir_.CreateStore(member.replica->in_pass(ir_, carried.next, known), variable);
      }
    }
  }

  void make_passes(Value* first_pass) {
    const unsigned size = std::max<unsigned>(plan_.pass_size, 1) * members_.size();
    const unsigned unrolled =
        std::bit_floor(std::clamp(kUnrolledSize / size, 1U, std::min(kMaxUnrolledPasses, plan_.depth)));
    Value* count = entry_.least(ir_.CreateSub(passes_, first_pass), number(plan_.depth));
    Value* groups = ir_.CreateUDiv(count, number(unrolled));
    entry_.loop(number(0), groups, number(1), [&](Value* group) {
      Value* in_stage = ir_.CreateMul(group, number(unrolled));
      for (unsigned more = 0; more < unrolled; ++more) make_pass(first_pass, in_stage, more);
    });
    entry_.loop(ir_.CreateMul(groups, number(unrolled)), count, number(1),
                [&](Value* in_stage) { make_pass(first_pass, in_stage, 0); });
  }

  void emit_loop() {
    for (std::size_t operand = 0; operand < plan_.operands.size(); ++operand) plan_fetches(operand);
    for (Member& member : members_) start(member);
    Value* last_stage = ir_.CreateUDiv(ir_.CreateSub(passes_, number(1)), number(plan_.depth));
    fetch(number(0));
    entry_.loop(number(0), ir_.CreateAdd(last_stage, number(1)), number(1), [&](Value* stage) {
      entry_.barrier();
      for (const Fetch& one : fetches_) {
        ir_.CreateStore(ir_.CreateLoad(type_of(one.operand), one.fetched),
                        staged_place(one.operand, one.item, one.pass, 0, 0));
      }
      entry_.barrier();
      Value* first_pass = ir_.CreateMul(stage, number(plan_.depth));
      entry_.only_if(ir_.CreateICmpNE(stage, last_stage),
                     [&] { fetch(ir_.CreateAdd(first_pass, number(plan_.depth))); });
      entry_.only_if(computes_, [&] { make_passes(first_pass); });
    });
  }

  /// A kernel with tiles has no reductions, so the accumulators can hand over what the loop has left.
  void finish(const Member& member) {
    const EntryFunction::Indices indices = indices_at(member.x, member.y);
    Value* exists = computes_;
    for (unsigned d = 0; d <= x_dimension(); ++d)
      exists = ir_.CreateAnd(exists, ir_.CreateICmpULT(indices[d], entry_.extent(d)));
    entry_.only_if(exists, [&] {
      for (std::size_t i = 0; i < member.carried.size(); ++i) {
        ir_.CreateStore(ir_.CreateLoad(member.carried[i]->getAllocatedType(), member.carried[i]),
                        entry_.accumulator(i));
      }
      entry_.run_iteration(indices);
    });
  }

  EntryFunction& entry_;
  Emitter& ir_;
  const TilePlan& plan_;
  Value* thread_ = nullptr;
  Value* computes_ = nullptr;
  Value* passes_ = nullptr;
  EntryFunction::Indices corner_{};
  std::vector<Member> members_;
  std::vector<Value*> tiles_;  ///< One for each operand.
  std::vector<Fetch> fetches_;
};

/// The loop's body runs no more, and its header sees the values that it would have had last.
void skip_loop(llvm::Function& iteration, const TilePlan& plan) {
  Instruction* end_of_entry = iteration.getEntryBlock().getTerminator();
  Emitter ir(end_of_entry);
  Value* has_run = ir.CreateIsNotNull(plan.passes);
  const auto last_value = [&](std::size_t i) {
    return ir.CreateLoad(plan.carried[i].next->getType(),
                         ir.at(iteration.getArg(kAccumulatorsParameter), i * sizeof(vm::Value)));
  };
  std::vector<std::pair<Value*, Value*>> replacements;
  replacements.reserve(plan.counters.size() + plan.carried.size());
  for (const auto& [phi, start, step] : plan.counters) {
    replacements.emplace_back(
        phi, ir.CreateAdd(start, ir.CreateMul(ir.CreateZExtOrTrunc(plan.passes, phi->getType()), step)));
  }
  const std::size_t variables = plan.carried.size() - (plan.kept_store != nullptr ? 1 : 0);
  for (std::size_t i = 0; i < variables; ++i) {
    replacements.emplace_back(plan.carried[i].current, ir.CreateSelect(has_run, last_value(i), plan.carried[i].start));
  }
  if (plan.kept_store != nullptr) {
    ir.SetInsertPoint(llvm::SplitBlockAndInsertIfThen(has_run, end_of_entry, false));
    Instruction* store = plan.kept_store->clone();
    store->setOperand(0, last_value(variables));
    ir.Insert(store);
    store->setOperand(1, Replica(plan, iteration, {}, store).fixed(plan.kept_store->getPointerOperand()));
  }
  for (const auto& [variable, value] : replacements) variable->replaceAllUsesWith(value);
  auto* test = llvm::cast<llvm::BranchInst>(plan.header->getTerminator());
  test->setCondition(ir.getInt1(test->getSuccessor(0) == plan.exit));
  llvm::removeUnreachableBlocks(iteration);
}

}  // namespace

void emit_tiles(EntryFunction& entry, const TilePlan& plan) {
  TiledEntry(entry, plan).emit();
  skip_loop(entry.iteration, plan);
}

}  // namespace cojvm::gpu
