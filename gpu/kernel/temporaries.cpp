#include "gpu/kernel/temporaries.hpp"

#include <llvm/ADT/SetVector.h>
#include <llvm/Analysis/LoopInfo.h>
#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/Dominators.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/Transforms/Utils/BasicBlockUtils.h>

#include "gpu/kernel/outline.hpp"
#include "gpu/kernel/shared_stores.hpp"
#include "jit/engine.hpp"
#include "jit/frontend/emitter.hpp"
#include "jit/frontend/placeholders.hpp"
#include "jit/passes/passes.hpp"

namespace cojvm::gpu {
namespace {

using jit::Emitter;
using llvm::CallInst;
using llvm::Instruction;
using llvm::LoadInst;
using llvm::PHINode;
using llvm::Value;

constexpr unsigned kMaxObjectNesting = 6;

CallInst* as_allocation(Value* value) { return jit::as_call_of(value, jit::kAllocate); }

/// A variable that holds one temporary object or another, or an object of the heap, as in `v = v.plus(w)`. If nothing
/// changes the temporaries once it holds them, it can hold their fields instead, beside a flag and a heap reference.
class Variable {
 public:
  explicit Variable(PHINode& first) : function_(*first.getFunction()) { phis_.insert(&first); }

  bool can_split() {
    for (std::size_t i = 0; i < phis_.size(); ++i) {
      PHINode* phi = phis_[i];
      for (Value* source : phi->incoming_values()) {
        if (auto* earlier = llvm::dyn_cast<PHINode>(source)) phis_.insert(earlier);
      }
      if (!llvm::all_of(phi->users(), [&](llvm::User* user) { return add_use(*phi, *user, 0); })) return false;
    }
    const llvm::DominatorTree dominators(function_);
    const llvm::LoopInfo loops(dominators);
    for (PHINode* phi : phis_) {
      for (const llvm::Use& edge : phi->incoming_values()) {
        if (as_allocation(edge) != nullptr && !is_settled(edge, dominators, loops)) return false;
      }
    }
    return true;
  }

  void split() {
    Emitter ir(*function_.getParent());
    const Phis is_temporary =
        mirror(ir.getInt1Ty(), ir.getFalse(), [](Emitter& at, CallInst&) { return at.getTrue(); });
    for (const Read& read : reads_) {
      llvm::Type* type = read.load->getType();
      Value* unused = llvm::Constant::getNullValue(type);
      const Phis field = mirror(type, unused, [&](Emitter& at, CallInst& allocation) -> Value* {
        const auto* bytes = llvm::dyn_cast<llvm::ConstantInt>(allocation.getArgOperand(1));
        if (bytes != nullptr && read.offset >= bytes->getZExtValue()) return unused;  // It is of another class.
        Instruction* copy = read.load->clone();
        copy->setOperand(0, at.at(&allocation, read.offset));
        return at.Insert(copy);
      });
      read_either(*read.load, is_temporary.at(read.object), field.at(read.object));
    }
    for (const auto& [test, object] : tests_) {
      ir.SetInsertPoint(test);
      Value* is_same = ir.CreateAnd(ir.CreateNot(is_temporary.at(object)),
                                    ir.CreateICmpEQ(test->getOperand(0), test->getOperand(1)));
      test->replaceAllUsesWith(test->getPredicate() == llvm::CmpInst::ICMP_EQ ? is_same : ir.CreateNot(is_same));
      test->eraseFromParent();
    }
    for (PHINode* phi : phis_) {
      for (llvm::Use& edge : phi->incoming_values()) {
        if (as_allocation(edge) != nullptr) edge = ir.null();
      }
    }
  }

 private:
  using Phis = std::map<const Value*, PHINode*>;
  struct Read {
    LoadInst* load;
    PHINode* object;
    std::uint64_t offset;
  };

  bool add_use(PHINode& object, llvm::User& user, std::uint64_t offset) {
    if (auto* step = llvm::dyn_cast<llvm::GetElementPtrInst>(&user)) {
      llvm::APInt distance(64, 0);
      return step->accumulateConstantOffset(function_.getDataLayout(), distance) && !distance.isZero() &&
             llvm::all_of(step->users(),
                          [&](llvm::User* next) { return add_use(object, *next, offset + distance.getZExtValue()); });
    }
    if (auto* load = llvm::dyn_cast<LoadInst>(&user)) {
      reads_.push_back({load, &object, offset});
      return true;
    }
    if (auto* phi = llvm::dyn_cast<PHINode>(&user)) {
      phis_.insert(phi);
      return offset == 0;
    }
    auto* test = llvm::dyn_cast<llvm::ICmpInst>(&user);
    if (test == nullptr || !test->isEquality()) return false;
    // What is loaded cannot be a temporary that is stored nowhere.
    const Value* other = test->getOperand(test->getOperand(0) == &object ? 1 : 0);
    if (!llvm::isa<llvm::ConstantPointerNull, LoadInst>(other)) return false;
    is_compared_ |= llvm::isa<LoadInst>(other);
    tests_.emplace_back(test, &object);
    return offset == 0;
  }

  /// Whether all that the variable reads of the allocation on this edge has been written by then, and for good.
  bool is_settled(const llvm::Use& edge, const llvm::DominatorTree& dominators, const llvm::LoopInfo& loops) const {
    const auto& allocation = *llvm::cast<Instruction>(edge.get());
    const bool has_other_names = llvm::any_of(allocation.users(), [&](const llvm::User* user) {
      const auto* store = llvm::dyn_cast<llvm::StoreInst>(user);
      const auto* phi = llvm::dyn_cast<PHINode>(user);
      return llvm::isa<llvm::SelectInst>(user) || (phi != nullptr && !llvm::is_contained(phis_, phi)) ||
             (store != nullptr && store->getValueOperand() == &allocation);
    });
    if (has_other_names && is_compared_) return false;
    const Instruction* departure = llvm::cast<PHINode>(edge.getUser())->getIncomingBlock(edge)->getTerminator();
    return llvm::all_of(llvm::instructions(function_), [&](Instruction& instruction) {
      auto* store = llvm::dyn_cast<llvm::StoreInst>(&instruction);
      if (store == nullptr) return true;
      Value* target = llvm::getUnderlyingObject(store->getPointerOperand(), /*MaxLookup=*/0);
      if (target == &allocation) {
        return dominators.dominates(store, departure) &&
               loops.getLoopFor(store->getParent()) == loops.getLoopFor(allocation.getParent());
      }
      const auto may_alias = [&](const Read& read) {
        const llvm::MDNode* stored = store->getMetadata(llvm::LLVMContext::MD_tbaa);
        const llvm::MDNode* loaded = read.load->getMetadata(llvm::LLVMContext::MD_tbaa);
        return stored == nullptr || loaded == nullptr || stored == loaded;
      };
      return !has_other_names || as_allocation(target) != nullptr ||
             llvm::isa<llvm::AllocaInst, llvm::Argument>(target) || llvm::none_of(reads_, may_alias);
    });
  }

  /// A phi beside each of the variable's, with other values for those that come from outside it.
  Phis mirror(llvm::Type* type, Value* of_heap, llvm::function_ref<Value*(Emitter&, CallInst&)> of_temporary) const {
    Phis copies;
    for (PHINode* phi : phis_) copies[phi] = Emitter(phi).CreatePHI(type, phi->getNumIncomingValues());
    for (PHINode* phi : phis_) {
      for (llvm::BasicBlock* from : phi->blocks()) {
        Value* source = phi->getIncomingValueForBlock(from);
        Emitter at(from->getTerminator());
        PHINode* copy = copies[phi];
        copy->addIncoming(copy->getBasicBlockIndex(from) >= 0 ? copy->getIncomingValueForBlock(from)
                          : copies.contains(source)           ? copies[source]
                          : as_allocation(source) != nullptr  ? of_temporary(at, *as_allocation(source))
                                                              : of_heap,
                          from);
      }
    }
    return copies;
  }

  static void read_either(LoadInst& load, Value* is_temporary, Value* field) {
    llvm::BasicBlock* before = load.getParent();
    Instruction* in_heap = llvm::SplitBlockAndInsertIfThen(Emitter(&load).CreateNot(is_temporary), &load, false);
    PHINode* either = Emitter(&load).CreatePHI(load.getType(), 2);
    load.replaceAllUsesWith(either);
    load.moveBefore(in_heap);
    either->addIncoming(field, before);
    either->addIncoming(&load, in_heap->getParent());
  }

  llvm::Function& function_;
  llvm::SetVector<PHINode*> phis_;
  std::vector<Read> reads_;
  std::vector<std::pair<llvm::ICmpInst*, PHINode*>> tests_;
  bool is_compared_ = false;
};

bool split_variables(llvm::Function& iteration) {
  bool has_changed = false;
  for (CallInst* allocation : jit::calls_of(iteration, jit::kAllocate)) {
    const std::vector<llvm::User*> users(allocation->user_begin(), allocation->user_end());
    for (llvm::User* user : users) {
      auto* phi = llvm::dyn_cast<PHINode>(user);
      if (phi == nullptr || !llvm::is_contained(phi->incoming_values(), allocation)) continue;
      Variable variable(*phi);
      if (!variable.can_split()) continue;
      variable.split();
      has_changed = true;
    }
  }
  return has_changed;
}

/// Temporaries that refer to each other would keep each other on the heap, even if nothing follows those references.
void drop_unread_references(llvm::Function& iteration) {
  std::set<const llvm::MDNode*> read;
  std::vector<llvm::StoreInst*> stores;
  for (Instruction& access : llvm::instructions(iteration)) {
    Value* place = llvm::getLoadStorePointerOperand(&access);
    if (place == nullptr || memory_of(place) == Memory::own) continue;
    if (llvm::isa<LoadInst>(access)) {
      read.insert(access.getMetadata(llvm::LLVMContext::MD_tbaa));
    } else if (as_allocation(access.getOperand(0)) != nullptr &&
               as_allocation(llvm::getUnderlyingObject(place)) != nullptr) {
      stores.push_back(llvm::cast<llvm::StoreInst>(&access));
    }
  }
  for (llvm::StoreInst* store : stores) {
    const llvm::MDNode* kind = store->getMetadata(llvm::LLVMContext::MD_tbaa);
    if (kind != nullptr && !read.contains(kind) && !read.contains(nullptr)) store->eraseFromParent();
  }
}

bool remove_allocations(llvm::Function& iteration) {
  drop_unread_references(iteration);
  const bool has_split = split_variables(iteration);
  return jit::allocate_on_stack(iteration, true) || has_split;
}

void refuse_leftovers(llvm::Function& iteration) {
  for (const CallInst* allocation : jit::calls_of(iteration, jit::kAllocate)) {
    throw jit::Refusal{fmt::format("line {} allocates a {} that outlives the iteration, is large or has no fixed place",
                                   line_of(*allocation),
                                   Emitter::constant_at<vm::Class>(allocation->getArgOperand(2))->java_name())};
  }
  for (const CallInst* lock : jit::calls_of(iteration, jit::kLock)) {
    throw jit::Refusal{fmt::format("line {} takes a lock or uses a volatile field", line_of(*lock))};
  }
  // A GPU sets so much aside for each of its threads.
  constexpr std::uint64_t kMaxScratchBytes = 17 << 10;
  std::uint64_t scratch_bytes = 0;
  for (Instruction& instruction : llvm::instructions(iteration)) {
    if (const auto* variable = llvm::dyn_cast<llvm::AllocaInst>(&instruction))
      scratch_bytes += *variable->getAllocationSize(iteration.getDataLayout());
    if (scratch_bytes > kMaxScratchBytes) throw jit::Refusal{"its temporary arrays are too large"};
    const Value* place = llvm::getLoadStorePointerOperand(&instruction);
    if (place == nullptr) continue;
    const Memory memory = memory_of(place);
    if (memory == Memory::either) throw jit::Refusal{"it mixes temporary objects with others"};
    if (memory == Memory::heap && llvm::isa<llvm::StoreInst>(instruction) &&
        llvm::getLoadStoreType(&instruction)->isPointerTy()) {
      throw jit::Refusal{"it stores a reference"};
    }
  }
}

}  // namespace

void flatten_plain_objects(llvm::Module& module) {
  for (unsigned round = 0; round < kMaxObjectNesting; ++round) {
    const bool has_changed = remove_allocations(*module.getFunction(kIterationName));
    if (!remove_allocations(*module.getFunction(kProvenIterationName)) && !has_changed) return;
    jit::run_passes(module, "function(sroa<preserve-cfg>)");
  }
}

void flatten_objects(llvm::Module& module) {
  constexpr const char* kSimplify =
      "function(sroa<modify-cfg>,early-cse<memssa>,simplifycfg,instcombine<no-verify-fixpoint>,gvn,adce,simplifycfg)";
  const std::array iterations{module.getFunction(kIterationName), module.getFunction(kProvenIterationName)};
  for (unsigned round = 0; round < kMaxObjectNesting; ++round) {
    jit::run_passes(module, kSimplify);
    bool may_gain = false;
    for (llvm::Function* iteration : iterations) {
      may_gain |= remove_allocations(*iteration) || (round == 0 && !jit::calls_of(*iteration, jit::kAllocate).empty());
    }
    if (!may_gain) break;
  }
  for (llvm::Function* iteration : iterations) refuse_leftovers(*iteration);
}

}  // namespace cojvm::gpu
