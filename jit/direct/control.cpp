// Comparisons, and what chooses by them.

#include "jit/direct/writer.hpp"

namespace cojvm::jit::direct {

using llvm::BasicBlock;
using llvm::CmpInst;
using llvm::Value;
using x86::CondCode;

namespace {

constexpr std::size_t kCasesInARow = 3;
constexpr std::size_t kLeastCasesOfTable = 5;
constexpr std::int64_t kMostEntriesForCase = 4;

llvm::LoadInst* as_folded_load(Value* value) {
  auto* load = llvm::dyn_cast<llvm::LoadInst>(value);
  return load != nullptr && is_folded(*load) ? load : nullptr;
}

CondCode condition_for(CmpInst::Predicate relation) {
  static constexpr std::array kConditions{CondCode::kE,  CondCode::kNE, CondCode::kA,  CondCode::kAE, CondCode::kB,
                                          CondCode::kBE, CondCode::kG,  CondCode::kGE, CondCode::kL,  CondCode::kLE};
  return kConditions.at(relation - CmpInst::FIRST_ICMP_PREDICATE);
}

}  // namespace

/// A block that only jumps on, and moves nothing, gets no code.
void Writer::find_shortcuts() {
  const std::vector<Schedule::Block>& blocks = schedule_.blocks();
  for (unsigned number = 0; number < blocks.size(); ++number) {
    labels_.push_back(as_.newLabel());
    shortcuts_.push_back(number);
  }
  for (unsigned number = blocks.size(); number-- > 1;) {
    BasicBlock* block = blocks[number].block;
    if (homes_.instructions_of(number).size() != 1) continue;
    const auto next = live_successors(*block);
    if (next.size() != 1 || as_plain_exit(next[0]) != nullptr || !moves_for_phis(block, next[0]).empty()) continue;
    shortcuts_[number] = schedule_.number_of(next[0]);
    // An empty endless loop keeps one block.
    unsigned last = shortcuts_[number];
    while (last != number && shortcuts_[last] != last) last = shortcuts_[last];
    shortcuts_[number] = last;
  }
  for (unsigned& last : shortcuts_) {
    while (shortcuts_[last] != last) last = shortcuts_[last];
  }
}

Writer::Moves Writer::moves_for_phis(BasicBlock* from, BasicBlock* to) {
  Moves moves;
  for (llvm::PHINode& phi : to->phis()) {
    const Location home = homes_.of(&phi);
    if (home.kind == Location::Kind::nowhere) continue;
    bytes_of(phi.getType());
    const Location input = where(phi.getIncomingValueForBlock(from));
    if (input != home) moves.push_back({home, input});
  }
  return moves;
}

Label Writer::way_to(BasicBlock* to) {
  if (llvm::CallInst* exit = as_plain_exit(to)) return aside([this, exit] { take_exit(*exit); });
  const Label target = labels_[shortcuts_[schedule_.number_of(to)]];
  Moves moves = moves_for_phis(schedule_.blocks()[block_].block, to);
  if (moves.empty()) return target;
  return aside([this, target, moves = std::move(moves)] {
    move_all(moves);
    as_.jmp(target);
  });
}

bool Writer::comes_next(BasicBlock* to) {
  return as_plain_exit(to) == nullptr && shortcuts_[schedule_.number_of(to)] == next_block_;
}

void Writer::go_to(BasicBlock* to) {
  if (llvm::CallInst* exit = as_plain_exit(to)) return take_exit(*exit);
  move_all(moves_for_phis(schedule_.blocks()[block_].block, to));
  if (!comes_next(to)) as_.jmp(labels_[shortcuts_[schedule_.number_of(to)]]);
}

void Writer::branch(llvm::BranchInst& branch) {
  const auto ways = live_successors(*branch.getParent());
  if (ways.size() == 1) return go_to(ways[0]);
  const CondCode holds = test(branch.getCondition());
  const auto frequency = [&](BasicBlock* to) {
    return as_plain_exit(to) != nullptr ? 0 : schedule_.blocks()[schedule_.number_of(to)].frequency;
  };
  const bool goes_on_if_true = comes_next(ways[0]) || (!comes_next(ways[1]) && frequency(ways[0]) > frequency(ways[1]));
  as_.j(goes_on_if_true ? x86::negateCond(holds) : holds, way_to(ways[goes_on_if_true ? 1 : 0]));
  go_to(ways[goes_on_if_true ? 0 : 1]);
}

void Writer::select_case(llvm::SwitchInst& choice) {
  if (!choice.getCondition()->getType()->isIntegerTy(32)) throw Refusal{"has a switch on another type than int"};
  llvm::DenseMap<BasicBlock*, Label> ways;
  for (BasicBlock* to : live_successors(*choice.getParent())) ways[to] = way_to(to);
  std::vector<std::pair<std::int32_t, Label>> cases;
  for (const auto& one : choice.cases())
    cases.emplace_back(one.getCaseValue()->getSExtValue(), ways[one.getCaseSuccessor()]);
  std::ranges::sort(cases, {}, &std::pair<std::int32_t, Label>::first);
  move(Location::of(x86::rcx), where(choice.getCondition()));
  search_cases(cases, ways[choice.getDefaultDest()]);
}

/// For the key in ecx.
void Writer::search_cases(std::span<const std::pair<std::int32_t, Label>> cases, const Label& otherwise) {
  if (cases.size() <= kCasesInARow) {
    for (const auto& [key, way] : cases) {
      as_.cmp(x86::ecx, key);
      as_.je(way);
    }
    as_.jmp(otherwise);
    return;
  }
  const std::int64_t least = cases.front().first;
  const std::int64_t entries = cases.back().first - least + 1;
  if (cases.size() >= kLeastCasesOfTable && entries <= kMostEntriesForCase * std::ssize(cases)) {
    constexpr unsigned kEntryShift = 3;
    const Label table = as_.newLabel();
    as_.sub(x86::ecx, least);
    as_.cmp(x86::ecx, entries);
    as_.jae(otherwise);
    as_.lea(x86::rax, x86::ptr(table));
    as_.lea(x86::rax, x86::ptr(x86::rax, x86::rcx, kEntryShift));
    as_.jmp(x86::rax);
    as_.align(asmjit::AlignMode::kCode, 1 << kEntryShift);
    as_.bind(table);
    for (std::int64_t key = least; !cases.empty(); ++key) {
      const bool is_case = cases.front().first == key;
      as_.jmp(is_case ? cases.front().second : otherwise);
      as_.align(asmjit::AlignMode::kCode, 1 << kEntryShift);
      if (is_case) cases = cases.subspan(1);
    }
    return;
  }
  const std::size_t middle = cases.size() / 2;
  const Label upper_half = as_.newLabel();
  as_.cmp(x86::ecx, cases[middle].first);
  as_.jge(upper_half);
  search_cases(cases.first(middle), otherwise);
  as_.bind(upper_half);
  search_cases(cases.subspan(middle), otherwise);
}

CondCode Writer::test(Value* condition) {
  auto* comparison = llvm::dyn_cast<CmpInst>(condition);
  if (comparison == nullptr || !is_folded(*comparison)) {
    const x86::Gpq truth = in_register(condition, x86::rax);
    as_.test(truth.r32(), truth.r32());
    return CondCode::kNE;
  }
  if (auto* reals = llvm::dyn_cast<llvm::FCmpInst>(comparison)) return compare_reals(*reals);
  return compare_integers(comparison->getPredicate(), comparison->getOperand(0), comparison->getOperand(1));
}

CondCode Writer::compare_integers(CmpInst::Predicate relation, Value* left, Value* right) {
  const unsigned bytes = bytes_of(left->getType());
  if (left->getType()->isIntegerTy(1) && CmpInst::isSigned(relation)) throw Refusal{"orders truths by their sign"};
  if (as_folded_load(right) != nullptr || (as_folded_load(left) == nullptr && llvm::isa<llvm::Constant>(left))) {
    std::swap(left, right);
    relation = CmpInst::getSwappedPredicate(relation);
  }
  asmjit::Operand second = source(right, bytes, x86::rax);
  if (llvm::LoadInst* load = as_folded_load(left)) {
    if (second.isMem()) second = sized(in_register(right, x86::rax), bytes);
    as_.emit(x86::Inst::kIdCmp, memory_at(address_of(load->getPointerOperand()), bytes), second);
  } else if (const Location place = where(left); place.kind == Location::Kind::slot && !second.isMem()) {
    as_.emit(x86::Inst::kIdCmp, place.memory(bytes), second);
  } else {
    const x86::Gp first = sized(in_register(left, x86::rcx), bytes);
    second == asmjit::Imm(0) ? as_.test(first, first) : as_.emit(x86::Inst::kIdCmp, first, second);
  }
  return condition_for(relation);
}

// Unordered operands set the flags for below, equal and parity.
CondCode Writer::compare_reals(llvm::FCmpInst& comparison) {
  CmpInst::Predicate relation = comparison.getPredicate();
  Value* left = comparison.getOperand(0);
  Value* right = comparison.getOperand(1);
  if (llvm::is_contained({CmpInst::FCMP_OLT, CmpInst::FCMP_OLE, CmpInst::FCMP_UGT, CmpInst::FCMP_UGE}, relation)) {
    std::swap(left, right);
    relation = CmpInst::getSwappedPredicate(relation);
  }
  const x86::Xmm first = in_register(left, kRealScratch);
  as_.emit(bytes_of(left->getType()) == 8 ? x86::Inst::kIdUcomisd : x86::Inst::kIdUcomiss, first,
           source(right, kSecondRealScratch));
  switch (relation) {
    case CmpInst::FCMP_OGT:
      return CondCode::kA;
    case CmpInst::FCMP_OGE:
      return CondCode::kAE;
    case CmpInst::FCMP_ULT:
      return CondCode::kB;
    case CmpInst::FCMP_ULE:
      return CondCode::kBE;
    case CmpInst::FCMP_OEQ:
    case CmpInst::FCMP_UNE:
      as_.sete(x86::al);
      as_.setnp(x86::cl);
      as_.test(x86::al, x86::cl);
      return relation == CmpInst::FCMP_OEQ ? CondCode::kNE : CondCode::kE;
    default:
      throw Refusal{"has an unusual comparison"};
  }
}

void Writer::define_truth(const Value& result, CondCode condition) {
  const x86::Gpq target = integer_target(result);
  as_.set(condition, x86::al);
  as_.movzx(target.r32(), x86::al);
  define(result, target);
}

void Writer::select(llvm::SelectInst& select) {
  bytes_of(select.getType());
  const CondCode holds = test(select.getCondition());
  if (select.getType()->isFloatingPointTy()) {
    const Label chosen = as_.newLabel();
    move(Location::of(kRealScratch), where(select.getTrueValue()));
    as_.short_().j(holds, chosen);
    move(Location::of(kRealScratch), where(select.getFalseValue()));
    as_.bind(chosen);
    return define(select, kRealScratch);
  }
  move(Location::of(x86::rax), where(select.getFalseValue()));
  as_.cmov(holds, x86::rax, in_register(select.getTrueValue(), x86::rcx));
  define(select, x86::rax);
}

}  // namespace cojvm::jit::direct
