// Fields and elements that all iterations update, as in `hits++` and `sums[1] += x`, become accumulators.

#include <llvm/IR/InstIterator.h>
#include <llvm/IR/PatternMatch.h>

#include "gpu/kernel/accumulation.hpp"
#include "jit/frontend/emitter.hpp"

namespace cojvm::gpu {
namespace {

using llvm::Instruction;
using llvm::Value;
using vm::BasicType;

struct Candidate {
  Place place;
  std::vector<std::size_t> accesses;
  bool is_loaded = false, is_stored = false, is_marked = false;
};

std::optional<Place> place_of(const Access& access, const Value* index, const Outline& outline) {
  const bool is_number = access.width >= 4 && access.type != BasicType::reference;
  if (access.is_atomic || !(is_number || access.type == BasicType::boolean)) return std::nullopt;
  Place place{access.argument, access.offset, outline.argument_number(index), access.type};
  if (place.index) return place;
  constexpr std::uint64_t kMaxIndex = 1 << 28;
  const auto* constant = llvm::dyn_cast<llvm::ConstantInt>(index);
  if (constant == nullptr || constant->getZExtValue() >= kMaxIndex) return std::nullopt;
  place.offset += constant->getZExtValue() * access.width;
  return place;
}

/// For the accesses to one field of an argument, or to its elements. None unless all of them suit.
std::vector<Candidate> candidates_among(std::span<const std::size_t> numbers, const Outline& outline,
                                        const Kernel& kernel) {
  std::vector<Candidate> candidates;
  for (const std::size_t number : numbers) {
    const Access& access = kernel.accesses[number];
    const std::optional<Place> place = place_of(access, outline.accesses[number].index, outline);
    if (!place) return {};
    const auto known = std::ranges::find(candidates, *place, &Candidate::place);
    Candidate& candidate = known != candidates.end() ? *known : candidates.emplace_back(*place);
    candidate.accesses.push_back(number);
    (access.is_store ? candidate.is_stored : candidate.is_loaded) = true;
    candidate.is_marked |= access.is_marked;
  }
  const auto is_updated = [](const Candidate& one) { return one.is_stored && (one.is_loaded || one.is_marked); };
  return std::ranges::all_of(candidates, is_updated) ? candidates : std::vector<Candidate>();
}

/// Whether the iteration also gets to a field of that name through other references.
bool has_other_accesses(std::span<const std::size_t> numbers, const Outline& outline) {
  const auto kind_of = [](const Instruction& access) { return access.getMetadata(llvm::LLVMContext::MD_tbaa); };
  const llvm::MDNode* kind = kind_of(*outline.accesses[numbers[0]].instruction);
  return llvm::any_of(llvm::instructions(*outline.function), [&](const Instruction& other) {
    return kind_of(other) == kind &&
           std::ranges::find(outline.accesses, &other, &Outline::DirectAccess::instruction) == outline.accesses.end();
  });
}

void redirect(Instruction& access, llvm::AllocaInst& variable, BasicType type) {
  using namespace llvm::PatternMatch;
  jit::Emitter ir(&access);
  if (llvm::isa<llvm::StoreInst>(access)) {
    Value* value = access.getOperand(0);
    if (type == BasicType::boolean && !match(value, m_Trunc(m_And(m_Value(value), m_One()))))
      value = ir.to_stack(access.getOperand(0), type);
    ir.CreateStore(value, &variable);
  } else {
    Value* value = ir.CreateLoad(variable.getAllocatedType(), &variable);
    if (type == BasicType::boolean) {
      auto* widened = llvm::cast<Instruction>(access.user_back());
      widened->replaceAllUsesWith(value);
      widened->eraseFromParent();
    } else {
      access.replaceAllUsesWith(value);
    }
  }
  access.eraseFromParent();
}

}  // namespace

void gather_places(const Plan& plan, Outline& outline, Kernel& kernel) {
  std::map<std::pair<std::uint32_t, std::uint32_t>, std::vector<std::size_t>> groups;
  for (std::size_t i = 0; i < kernel.accesses.size(); ++i)
    groups[{kernel.accesses[i].argument, kernel.accesses[i].offset}].push_back(i);
  // An index that is loaded from such a place must follow its replacement.
  std::vector<llvm::WeakTrackingVH> indices;
  indices.reserve(outline.accesses.size());
  for (const Outline::DirectAccess& access : outline.accesses) indices.emplace_back(access.index);

  std::vector<Candidate> chosen;
  for (const auto& [key, numbers] : groups) {
    if (plan.plain_places.contains(key) || outline.argument_values[key.first] == 0) continue;
    const std::vector<Candidate> candidates = candidates_among(numbers, outline, kernel);
    if (candidates.empty() || kernel.accumulators.size() + chosen.size() + candidates.size() > kMaxReductions) continue;
    if (kernel.accesses[numbers[0]].is_element || !has_other_accesses(numbers, outline))
      llvm::append_range(chosen, candidates);
  }
  std::set<std::size_t> replaced;
  for (const Candidate& candidate : chosen) {
    const BasicType type = candidate.place.type;
    llvm::AllocaInst* variable =
        outline.add_accumulator(kernel, {.home = Accumulator::Home::place,
                                         .reduction = {.type = type == BasicType::boolean ? BasicType::int_ : type},
                                         .place = candidate.place,
                                         .is_marked = candidate.is_marked});
    for (const std::size_t number : candidate.accesses)
      redirect(*outline.accesses[number].instruction, *variable, type);
    replaced.insert(candidate.accesses.begin(), candidate.accesses.end());
  }
  for (std::size_t i = 0; i < indices.size(); ++i) outline.accesses[i].index = indices[i];
  outline.remove_accesses(kernel, replaced);
}

}  // namespace cojvm::gpu
