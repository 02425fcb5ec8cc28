#include "gpu/kernel/updates.hpp"

#include <llvm/IR/InstIterator.h>
#include <llvm/IR/PatternMatch.h>
#include <llvm/Transforms/Utils/LowerAtomic.h>

#include <bit>

#include "gpu/kernel/accumulation.hpp"
#include "gpu/kernel/data_flow.hpp"
#include "gpu/kernel/real_additions.hpp"
#include "gpu/kernel/shared_stores.hpp"
#include "jit/frontend/emitter.hpp"

namespace cojvm::gpu {
namespace {

using namespace llvm::PatternMatch;
using jit::Emitter;
using llvm::AtomicRMWInst;
using llvm::Instruction;
using llvm::Value;
using vm::BasicType;
using Op = Reduction::Op;

constexpr auto kRelaxed = llvm::AtomicOrdering::Monotonic;

bool has_one_use(const Value& value) {
  return llvm::count_if(value.users(), [](const llvm::User* user) { return !is_unused(*user); }) == 1;
}

/// Looks through what leaves the low `bits` as they are, as in `bytes[k]++`. A boolean has one.
Value* without_conversions(Value* value, unsigned& bits, bool& is_converted) {
  for (Value* inner = nullptr; has_one_use(*value); value = inner, is_converted = true) {
    if (bits == 8 && match(value, m_And(m_Value(inner), m_One()))) {
      bits = 1;
    } else if (!match(value, m_CombineOr(m_And(m_Value(inner), m_AllOnes()),
                                         m_CombineOr(m_Trunc(m_Value(inner)), m_ZExtOrSExt(m_Value(inner))))) ||
               std::min(inner->getType()->getIntegerBitWidth(), value->getType()->getIntegerBitWidth()) < bits) {
      break;
    }
  }
  return value;
}

std::optional<Update> update_by(llvm::StoreInst& store) {
  const unsigned stored_bits = store.getValueOperand()->getType()->getScalarSizeInBits();
  unsigned bits = stored_bits;
  bool is_converted = false;
  auto* operation = llvm::dyn_cast<Instruction>(without_conversions(store.getValueOperand(), bits, is_converted));
  const std::optional<Op> op =
      operation != nullptr && has_one_use(*operation) ? reduction_op(*operation) : std::nullopt;
  if (!op || op == Op::product) return std::nullopt;
  for (unsigned side = 0; side < (operation->isCommutative() ? 2U : 1U); ++side) {
    auto* load = llvm::dyn_cast<llvm::LoadInst>(without_conversions(operation->getOperand(side), bits, is_converted));
    if (load == nullptr || !has_one_use(*load) || !are_same(load->getPointerOperand(), store.getPointerOperand()) ||
        may_change_between(*load, store))
      continue;
    if (op == Op::least || op == Op::greatest ? is_converted || load->getType()->isFloatingPointTy()
                                              : bits != stored_bits && op == Op::sum)
      break;
    const bool is_subtracted =
        operation->getOpcode() == Instruction::Sub || operation->getOpcode() == Instruction::FSub;
    return Update{load, &store, *op, operation->getOperand(1 - side), is_subtracted};
  }
  return std::nullopt;
}

/// The accesses of one kind that lie the same number of references from one argument.
struct Group {
  std::uint32_t argument;
  bool is_direct;
  std::vector<Instruction*> accesses;
};

std::vector<Group> groups_in(const Outline& outline) {
  std::vector<Group> groups;
  std::map<std::tuple<std::uint32_t, unsigned, const llvm::MDNode*>, std::size_t> numbers;
  for (Instruction& access : llvm::instructions(*outline.function)) {
    const Value* place = llvm::getLoadStorePointerOperand(&access);
    const llvm::MDNode* kind = access.getMetadata(llvm::LLVMContext::MD_tbaa);
    if (place == nullptr || kind == nullptr) continue;
    const Lineage lineage = lineage_of(*place);
    const std::optional<std::uint32_t> argument = outline.argument_number(lineage.source);
    if (!argument) continue;
    const auto [number, is_new] = numbers.try_emplace({*argument, lineage.depth, kind}, groups.size());
    if (is_new) groups.push_back({*argument, lineage.depth == 0});
    groups[number->second].accesses.push_back(&access);
  }
  return groups;
}

/// None unless the group has nothing but updates, all of one kind.
std::vector<Update> updates_in(const Group& group) {
  std::vector<Update> updates;
  for (Instruction* access : group.accesses) {
    auto* store = llvm::dyn_cast<llvm::StoreInst>(access);
    if (store == nullptr) continue;
    const std::optional<Update> update = update_by(*store);
    if (!update || (!updates.empty() && update->op != updates[0].op)) return {};
    updates.push_back(*update);
  }
  return 2 * updates.size() == group.accesses.size() ? updates : std::vector<Update>();
}

/// Whether data decides an index on the way to the place.
bool follows_data(const llvm::StoreInst& store, IndexTest kind_of_index) {
  for (const Value* step = store.getPointerOperand(); llvm::isa<llvm::GetElementPtrInst, llvm::LoadInst>(step);) {
    const auto* user = llvm::cast<Instruction>(step);
    const auto* index = user->getNumOperands() == 2 ? llvm::dyn_cast<llvm::ZExtInst>(user->getOperand(1)) : nullptr;
    if (index != nullptr && depends_on_data(*index) &&
        kind_of_index(*user->getParent(), index->getOperand(0)) == IndexKind::other)
      return true;
    step = user->getOperand(0);
  }
  return false;
}

class Search {
 public:
  Search(const Nest& nest, const Plan& plan, Outline& outline, Kernel& kernel, IndexTest kind_of_index)
      : nest_(nest), plan_(plan), outline_(outline), kernel_(kernel), kind_of_index_(kind_of_index) {}

  std::vector<Update> run() {
    if (nest_.kind == Nest::Kind::blocks) return {};
    for (const Group& group : groups_in(outline_)) consider(group, updates_in(group));
    for (const Access& access : kernel_.accesses) {
      if (!access.is_atomic || access.may_collide) continue;
      throw jit::Refusal{fmt::format("line {} updates a large array atomically, or uses the result", access.line)};
    }
    guard_real_additions(found_, outline_, kernel_);
    return std::move(found_);
  }

 private:
  std::size_t number_of(const Instruction* access) const {
    return std::ranges::find(outline_.accesses, access, &Outline::DirectAccess::instruction) -
           outline_.accesses.begin();
  }

  void consider(const Group& group, std::vector<Update> updates) {
    if (updates.empty()) return;
    const Access* direct = group.is_direct ? &kernel_.accesses[number_of(updates[0].store)] : nullptr;
    if (direct != nullptr && !direct->is_element) return;
    bool is_random = false, is_shared = false;
    for (Update& update : updates) {
      is_random |= follows_data(*update.store, kind_of_index_);
      if (direct == nullptr) continue;
      update.index = outline_.accesses[number_of(update.store)].index;
      is_shared |= kind_of_index_(*update.store->getParent(), update.index) != IndexKind::own;
    }
    if (plan_.purpose == Purpose::survey) {
      if (!is_random) return;
      throw jit::Refusal{
          fmt::format("line {} updates what another iteration may update too: count in a loop of its own, which calls "
                      "nothing that a GPU cannot run",
                      line_of(*updates[0].store))};
    }
    const bool is_atomic = direct != nullptr && direct->is_atomic;
    const bool is_marked = kernel_.arguments[group.argument].is_marked;
    // Without a mark, a sum of reals must keep its order, which bins do not.
    const bool may_reorder = is_marked || !updates[0].load->getType()->isFloatingPointTy();
    const bool may_collide = may_reorder || is_random;
    if (!is_atomic && (nest_.kind != Nest::Kind::marked || !(is_random || is_marked || (is_shared && may_reorder))))
      return;

    const std::optional<std::size_t> binned =
        direct != nullptr && may_reorder ? add_bins(*direct, updates[0].op) : std::nullopt;
    if (!binned && is_atomic) return;
    if (!binned && updates[0].load->getType()->getScalarSizeInBits() < 32) {
      if (!is_random) return;
      throw jit::Refusal{
          fmt::format("line {} updates narrow elements that another iteration may update too: use an int array",
                      line_of(*updates[0].store))};
    }
    kernel_.traits.is_indivisible |= !binned;
    kernel_.traits.sums_reals_in_place |= !binned && updates[0].load->getType()->isFloatingPointTy();
    for (Update& update : updates) {
      update.binned = binned;
      found_.push_back(update);
      if (may_collide) update.store->setMetadata(kMayCollide, llvm::MDNode::get(update.store->getContext(), {}));
      if (direct == nullptr) continue;
      kernel_.accesses[number_of(update.load)].may_collide = kernel_.accesses[number_of(update.store)].may_collide =
          may_collide;
    }
  }

  /// Ties the kernel to arrays that get the same answer.
  std::optional<std::size_t> add_bins(const Access& access, Op op) {
    const std::int32_t length =
        outline_.array_lengths.contains(access.argument) ? outline_.array_lengths[access.argument] : 0;
    Argument& argument = kernel_.arguments[access.argument];
    if (length > Bins::most_for(access.type)) {
      argument.least_length = Bins::most_for(access.type) + 1;
      return std::nullopt;
    }
    const BasicType type = access.type == BasicType::float_ ? BasicType::double_
                           : access.width < 4               ? BasicType::int_
                                                            : access.type;
    const Bins bins{.offset = static_cast<std::uint32_t>(kernel_.binned.empty() ? 0 : kernel_.binned.back().bins.end()),
                    .capacity = std::bit_ceil<std::uint32_t>(length),
                    .reduction = {type, op}};
    if (bins.end() > kMaxBinBytes) throw jit::Refusal{"it updates too many shared arrays: split the loop"};
    argument.most_length = bins.capacity;
    // With 256 bins, an index such as `x & 255` then needs no check.
    for (std::size_t i = 0; length == argument.most_length && i < kernel_.arguments.size(); ++i) {
      Argument& other = kernel_.arguments[i];
      if (other.kind != Argument::Kind::length || other.holder != access.argument) continue;
      outline_.arguments[i]->replaceAllUsesWith(
          llvm::ConstantInt::get(outline_.arguments[i]->getType(), other.expected_value.emplace(length)));
    }
    kernel_.binned.push_back({access.argument, access.type, access.is_atomic, bins});
    return kernel_.binned.size() - 1;
  }

  const Nest& nest_;
  const Plan& plan_;
  Outline& outline_;
  Kernel& kernel_;
  IndexTest kind_of_index_;
  std::vector<Update> found_;
};

Value* signed_amount(Emitter& ir, const Update& update, llvm::Type* type) {
  if (type->isIntegerTy()) {
    Value* amount = ir.CreateSExtOrTrunc(update.amount, type);
    return update.is_subtracted ? ir.CreateNeg(amount) : amount;
  }
  Value* amount = ir.CreateFPCast(update.amount, type);
  return update.is_subtracted ? ir.CreateFNeg(amount) : amount;
}

/// The first of the three words of a bin that a double adds to, and what it adds to each.
std::pair<Value*, std::array<Value*, 3>> digits_of(Emitter& ir, Value* real) {
  const auto number = [&](std::uint64_t value) { return ir.getInt64(value); };
  const auto as_word = [&](Value* value) { return ir.CreateZExt(value, ir.getInt64Ty()); };
  Value* bits = ir.to_bits(real);
  Value* exponent = ir.CreateAnd(ir.CreateTrunc(ir.CreateLShr(bits, 52), ir.getInt32Ty()), 0x7FF);
  Value* fraction = ir.CreateAnd(bits, (std::uint64_t{1} << 52) - 1);
  Value* mantissa = ir.CreateOr(fraction, ir.CreateShl(as_word(ir.CreateIsNotNull(exponent)), 52));
  Value* shift = ir.CreateBinaryIntrinsic(llvm::Intrinsic::usub_sat, exponent, ir.getInt32(1));
  Value* within = as_word(ir.CreateURem(shift, ir.getInt32(Bins::kDigitBits)));
  Value* is_negative = ir.CreateIsNeg(bits);
  Value* is_finite = ir.CreateICmpNE(exponent, ir.getInt32(0x7FF));
  Value* is_nan = ir.CreateIsNotNull(fraction);
  const std::array infinities{ir.CreateOr(is_nan, ir.CreateNot(is_negative)), ir.CreateOr(is_nan, is_negative),
                              static_cast<Value*>(ir.getFalse())};
  std::array<Value*, 3> digits{};
  for (std::uint64_t k = 0; k < digits.size(); ++k) {
    Value* moved = k == 0 ? ir.CreateShl(mantissa, within)
                          : ir.CreateLShr(mantissa, ir.CreateSub(number(k * Bins::kDigitBits), within));
    Value* digit = ir.CreateAnd(moved, (std::uint64_t{1} << Bins::kDigitBits) - 1);
    digits[k] =
        ir.CreateSelect(is_finite, ir.CreateSelect(is_negative, ir.CreateNeg(digit), digit), as_word(infinities[k]));
  }
  return {ir.CreateSelect(is_finite, ir.CreateUDiv(shift, ir.getInt32(Bins::kDigitBits)), ir.getInt32(Bins::kDigits)),
          digits};
}

void update_bin(Emitter& ir, const Update& update, const BinnedArray& array, Value* all_bins) {
  const Bins& bins = array.bins;
  const auto merge = [&](Value* word, Value* value) {
    Value* place =
        ir.CreateInBoundsGEP(value->getType(), ir.at(all_bins, bins.offset), ir.CreateZExt(word, ir.getInt64Ty()));
    ir.CreateAtomicRMW(merging_operation(bins), place, value, {}, kRelaxed, llvm::SyncScope::SingleThread);
  };
  Value* amount = signed_amount(ir, update, ir.stack_type(bins.reduction.type));
  if (!bins.is_real())
    return merge(update.index, ir.CreateXor(amount, ir.constant(bins.reduction.identity(), bins.reduction.type)));
  const auto [first, digits] = digits_of(ir, amount);
  Value* word = ir.CreateAdd(ir.CreateMul(update.index, ir.getInt32(Bins::kWordsOfReal)), first);
  for (unsigned k = 0; k < digits.size(); ++k) merge(ir.CreateAdd(word, ir.getInt32(k)), digits[k]);
}

void update_in_place(Emitter& ir, const Update& update) {
  static constexpr std::array kOperations{AtomicRMWInst::Add, AtomicRMWInst::BAD_BINOP, AtomicRMWInst::Min,
                                          AtomicRMWInst::Max, AtomicRMWInst::And,       AtomicRMWInst::Or,
                                          AtomicRMWInst::Xor};
  llvm::Type* type = update.load->getType();
  ir.CreateAtomicRMW(type->isIntegerTy() ? kOperations[raw(update.op)] : AtomicRMWInst::FAdd,
                     update.store->getPointerOperand(), signed_amount(ir, update, type), {}, kRelaxed)
      ->copyMetadata(*update.store);
}

}  // namespace

std::vector<Update> find_updates(const Nest& nest, const Plan& plan, Outline& outline, Kernel& kernel,
                                 IndexTest kind_of_index) {
  return Search(nest, plan, outline, kernel, kind_of_index).run();
}

void rewrite_updates(std::span<const Update> updates, Outline& outline, Kernel& kernel) {
  Emitter ir(outline.function->getEntryBlock().getTerminator());
  Value* all_bins = kernel.binned.empty()
                        ? nullptr
                        : ir.CreateLoad(ir.getPtrTy(), ir.at(outline.function->getArg(kAccumulatorsParameter),
                                                             kBinsSlot * sizeof(vm::Value)));
  std::set<std::size_t> binned_accesses;
  for (const Update& update : updates) {
    ir.SetInsertPoint(update.store);
    update.binned ? update_bin(ir, update, kernel.binned[*update.binned], all_bins) : update_in_place(ir, update);
    for (std::size_t i = 0; update.binned && i < outline.accesses.size(); ++i) {
      const Instruction* access = outline.accesses[i].instruction;
      if (access == update.load || access == update.store) binned_accesses.insert(i);
    }
  }
  for (const Update& update : updates) {
    update.store->eraseFromParent();
    update.load->replaceAllUsesWith(llvm::Constant::getNullValue(update.load->getType()));
    update.load->eraseFromParent();
  }
  outline.remove_accesses(kernel, binned_accesses);
}

bool is_bin_update(const Instruction& instruction) {
  const auto* update = llvm::dyn_cast<AtomicRMWInst>(&instruction);
  return update != nullptr && update->getSyncScopeID() == llvm::SyncScope::SingleThread;
}

void settle_bin_updates(llvm::Function& iteration, bool are_bins_shared) {
  for (Instruction& instruction : llvm::make_early_inc_range(llvm::instructions(iteration))) {
    if (!is_bin_update(instruction)) continue;
    auto& update = llvm::cast<AtomicRMWInst>(instruction);
    if (are_bins_shared) {
      update.setSyncScopeID(llvm::SyncScope::System);
      continue;
    }
    Emitter ir(&update);
    llvm::MDNode* kind = ir.alias_tag("bins");
    Value* old = ir.load(update.getType(), update.getPointerOperand(), kind);
    ir.store(llvm::buildAtomicRMWValue(update.getOperation(), ir, old, update.getValOperand()),
             update.getPointerOperand(), kind);
    update.eraseFromParent();
  }
}

AtomicRMWInst::BinOp merging_operation(const Bins& bins) {
  static constexpr std::array kOperations{AtomicRMWInst::Add, AtomicRMWInst::Or, AtomicRMWInst::Xor,
                                          AtomicRMWInst::UMax};
  return kOperations[raw(bins.merge())];
}

}  // namespace cojvm::gpu
