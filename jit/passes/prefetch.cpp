// The processor's own prefetcher follows few streams, stays close, and starts afresh on each 4 KiB page. A prefetch
// never faults, so it may point outside its array, or at a page that this node does not have.

#include "jit/passes/prefetch.hpp"

#include <llvm/Analysis/AssumptionCache.h>
#include <llvm/Analysis/ScalarEvolutionExpressions.h>
#include <llvm/Analysis/TargetLibraryInfo.h>
#include <llvm/IR/Dominators.h>
#include <llvm/IR/PatternMatch.h>
#include <llvm/Transforms/Utils/LoopUtils.h>

namespace cojvm::jit {
namespace {

using namespace llvm::PatternMatch;
using llvm::Instruction;
using llvm::Value;

// In bytes. A stride is that of one iteration, after vectorising and unrolling.
constexpr std::int64_t kLine = 64;
constexpr std::int64_t kMinStride = 16;  ///< The processor keeps up with slower streams.
constexpr std::int64_t kMaxStride = 512;
constexpr std::int64_t kCachedWalk = 128 << 10;  ///< If an outer loop repeats it.
constexpr std::int64_t kMinDistance = 1024;
constexpr std::int64_t kMaxDistance = 4096;
/// With many cursors, the first-level cache has no room for a second line of each all the time.
constexpr std::int64_t kCursorDistance = kLine / 2;

constexpr std::size_t kMaxLinesOfIteration = 12;
constexpr unsigned kMinTrips = 8;

void prefetch(Instruction& access, std::int64_t distance, Prefetch purpose) {
  Emitter ir(&access);
  emit_prefetch(ir, ir.CreatePtrAdd(llvm::getLoadStorePointerOperand(&access), ir.getInt64(distance)), purpose);
}

/// What a store's index gains, if it comes from a table of cursors, as in `to[next[bucket]++] = key`; else 0.
std::int64_t cursor_step(const llvm::Loop& loop, llvm::StoreInst& store) {
  const auto* element = llvm::dyn_cast<llvm::GetElementPtrInst>(store.getPointerOperand());
  Value* index = nullptr;
  if (element == nullptr || !match(element->operands().end()[-1].get(), m_ZExtOrSExt(m_Value(index)))) return 0;
  if (Value* base = nullptr; match(index, m_Add(m_Value(base), m_ConstantInt()))) index = base;
  auto* cursor = llvm::dyn_cast<llvm::LoadInst>(index);
  if (cursor == nullptr || loop.isLoopInvariant(cursor->getPointerOperand())) return 0;
  for (llvm::User* user : cursor->getPointerOperand()->users()) {
    llvm::ConstantInt* step = nullptr;
    if (match(user, m_Store(m_Add(m_Specific(cursor), m_ConstantInt(step)), m_Value()))) return step->getSExtValue();
  }
  return 0;
}

/// Indices are not negative, so this changes no value. But one that might be -1 no longer seems to be huge.
struct SignExtender : llvm::SCEVRewriteVisitor<SignExtender> {
  using SCEVRewriteVisitor::SCEVRewriteVisitor;
  const llvm::SCEV* visitZeroExtendExpr(const llvm::SCEVZeroExtendExpr* wide) {  // NOLINT(*-identifier-naming)
    return SE.getSignExtendExpr(wide->getOperand(), wide->getType());
  }
};

class LoopPrefetcher {
 public:
  LoopPrefetcher(llvm::Loop& loop, llvm::ScalarEvolution& evolution, unsigned trips)
      : loop_(loop), evolution_(evolution), trips_(trips) {}

  void visit(Instruction& access, bool is_in_every_iteration) {
    const auto* load = llvm::dyn_cast<llvm::LoadInst>(&access);
    auto* store = llvm::dyn_cast<llvm::StoreInst>(&access);
    const bool is_plain = (load != nullptr && load->isUnordered()) || (store != nullptr && store->isUnordered());
    if (!is_plain) return;
    if (const std::int64_t step = store != nullptr ? cursor_step(loop_, *store) : 0; step != 0) {
      return prefetch(access, step > 0 ? kCursorDistance : -kCursorDistance, Prefetch::for_writing);
    }
    if (is_in_every_iteration) follow_stream(access);
  }

 private:
  void follow_stream(Instruction& access) {
    const auto* place =
        llvm::dyn_cast<llvm::SCEVAddRecExpr>(evolution_.getSCEV(llvm::getLoadStorePointerOperand(&access)));
    if (place == nullptr || place->getLoop() != &loop_) return;
    const auto* step = llvm::dyn_cast<llvm::SCEVConstant>(place->getStepRecurrence(evolution_));
    if (step == nullptr || step->getAPInt().abs().ugt(kMaxStride)) return;
    const std::int64_t stride = step->getAPInt().getSExtValue();
    const std::int64_t walk = std::abs(stride) * trips_;
    if (std::abs(stride) < kMinStride) return;
    const llvm::Loop* outer = loop_.getParentLoop();
    if (outer != nullptr && walk <= kCachedWalk && evolution_.isLoopInvariant(place->getStart(), outer)) return;

    // What is prefetched past the walk's end is wasted, unless the next walk begins there.
    const std::int64_t reach = std::min(kMaxDistance, seems_whole_row(*place) ? walk / 2 : walk / 16);
    if (reach < kMinDistance) return;
    const std::int64_t distance = reach / std::abs(stride) * stride;
    const auto bytes = static_cast<std::int64_t>(access.getDataLayout().getTypeStoreSize(getLoadStoreType(&access)));
    for (std::int64_t offset = 0; offset < bytes; offset += kLine) {
      const llvm::SCEV* line = evolution_.getAddExpr(place, evolution_.getConstant(step->getType(), offset));
      if (lines_.size() == kMaxLinesOfIteration || is_covered(line)) continue;
      lines_.push_back(line);
      prefetch(access, distance + offset, Prefetch::for_reading);
    }
  }

  /// It starts near its array's start, or is always of the same length. The rows of a triangle are neither.
  bool seems_whole_row(const llvm::SCEVAddRecExpr& place) const {
    const llvm::SCEV* start = SignExtender(evolution_).visit(evolution_.removePointerBase(place.getStart()));
    if (evolution_.getSignedRangeMax(start).slt(kMaxStride)) return true;
    const llvm::SCEV* count = evolution_.getExitCount(&loop_, loop_.getLoopLatch());
    return !loop_.isOutermost() && !llvm::isa<llvm::SCEVCouldNotCompute>(count) &&
           evolution_.isLoopInvariant(count, loop_.getOutermostLoop());
  }

  bool is_covered(const llvm::SCEV* place) const {
    return std::ranges::any_of(lines_, [&](const llvm::SCEV* line) {
      const auto* gap = llvm::dyn_cast<llvm::SCEVConstant>(evolution_.getMinusSCEV(place, line));
      return gap != nullptr && gap->getAPInt().abs().ult(kLine);
    });
  }

  llvm::Loop& loop_;
  llvm::ScalarEvolution& evolution_;
  std::int64_t trips_;
  std::vector<const llvm::SCEV*> lines_;
};

}  // namespace

void emit_prefetch(Emitter& ir, Value* place, Prefetch purpose) {
  constexpr unsigned kOuterCaches = 2;
  constexpr unsigned kAllCaches = 3;
  constexpr unsigned kData = 1;
  ir.CreateIntrinsic(llvm::Intrinsic::prefetch, {ir.getPtrTy()},
                     {place, ir.getInt32(purpose == Prefetch::for_writing ? 1 : 0),
                      ir.getInt32(purpose == Prefetch::for_later ? kOuterCaches : kAllCaches), ir.getInt32(kData)});
}

void insert_prefetches(llvm::Function& function) {
  llvm::DominatorTree dominators(function);
  llvm::LoopInfo loops(dominators);
  const llvm::TargetLibraryInfoImpl known_functions{llvm::Triple(function.getParent()->getTargetTriple())};
  llvm::TargetLibraryInfo library(known_functions);
  llvm::AssumptionCache assumptions(function);
  llvm::ScalarEvolution evolution(function, library, assumptions, dominators, loops);
  for (llvm::Loop* loop : loops.getLoopsInPreorder()) {
    const unsigned trips = loop->isInnermost() ? llvm::getLoopEstimatedTripCount(loop).value_or(0) : 0;
    if (trips < kMinTrips) continue;
    LoopPrefetcher prefetcher(*loop, evolution, trips);
    for (llvm::BasicBlock* block : loop->blocks()) {
      const bool is_in_every_iteration = dominators.dominates(block, loop->getLoopLatch());
      for (Instruction& instruction : *block) prefetcher.visit(instruction, is_in_every_iteration);
    }
  }
}

}  // namespace cojvm::jit
