#include "gpu/conflict_check.hpp"

#include <fmt/ranges.h>
#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/InstIterator.h>

#include "gpu/kernel/outline.hpp"
#include "gpu/kernel/shared_stores.hpp"
#include "gpu/watched_copies.hpp"
#include "jit/frontend/emitter.hpp"
#include "jit/frontend/placeholders.hpp"
#include "vm/runtime/vm.hpp"

namespace cojvm::gpu {
namespace {

constexpr std::uintptr_t kStretchBytes = 1024;

/// Never held across a safepoint.
std::mutex all_mutex;
auto& all_checks = *new std::set<ConflictCheck*>;

/// No kernel stores a reference, so only numbers can conflict.
bool can_conflict(const llvm::Instruction& access) {
  const llvm::Value* place = llvm::getLoadStorePointerOperand(&access);
  if (place == nullptr || line_of(access) < 0 || memory_of(place) != Memory::heap ||
      llvm::getLoadStoreType(const_cast<llvm::Instruction*>(&access))->isPointerTy())
    return false;
  llvm::SmallVector<const llvm::Value*> objects;
  llvm::getUnderlyingObjects(place, objects, nullptr, /*MaxLookup=*/0);
  return llvm::none_of(objects, [](const llvm::Value* object) { return llvm::isa<llvm::CallInst>(object); });
}

}  // namespace

void ConflictCheck::instrument(llvm::Module& module) {
  for (llvm::Function& function : module) {
    for (llvm::Instruction& access : llvm::instructions(function)) {
      if (!can_conflict(access)) continue;
      jit::Emitter ir(&access);
      llvm::Value* place = llvm::getLoadStorePointerOperand(&access);
      const bool is_store = llvm::isa<llvm::StoreInst>(access);
      const std::vector<llvm::Value*> arguments{place->stripInBoundsOffsets(),
                                                place,
                                                is_store ? ir.to_bits(access.getOperand(0)) : ir.getInt64(0),
                                                function.getArg(kIndexParameters),
                                                function.getArg(kIndexParameters + 1),
                                                function.getArg(kIndexParameters + 2),
                                                ir.getInt32(line_of(access)),
                                                ir.getInt32(llvm::getLoadStoreType(&access)->getScalarSizeInBits() / 8),
                                                ir.getInt32(is_store)};
      std::vector<llvm::Type*> types(arguments.size());
      std::ranges::transform(arguments, types.begin(), &llvm::Value::getType);
      ir.CreateCall(llvm::FunctionType::get(ir.getVoidTy(), types, false),
                    ir.fixed_address(reinterpret_cast<const void*>(&report)), arguments)
          ->setDoesNotThrow();
    }
  }
}

ConflictCheck::ConflictCheck(const Nest& nest, const Launch& launch)
    : nest_(nest), launch_(launch), monitors_before_(launch.thread().monitors_held) {
  const std::lock_guard lock(all_mutex);
  all_checks.insert(this);
}

ConflictCheck::~ConflictCheck() {
  const std::lock_guard lock(all_mutex);
  all_checks.erase(this);
}

void ConflictCheck::forget_dead(const heap::LivenessTest& is_live) {
  const dsm::AddressRange own = vm::the_vm.node->own_slice();
  forget(
      [&](std::uintptr_t object) { return own.contains(object) && !is_live({object, object + heap::kHeaderBytes}); });
}

void ConflictCheck::forget_foreign(const heap::LivenessTest& /*is_live*/) {
  const dsm::AddressRange own = vm::the_vm.node->own_slice();
  forget([&](std::uintptr_t object) { return !own.contains(object); });
}

void ConflictCheck::forget(const std::function<bool(std::uintptr_t object)>& may_be_dead) {
  const std::lock_guard lock(all_mutex);
  for (ConflictCheck* check : all_checks) {
    std::erase_if(check->histories_,
                  [&](const auto& entry) { return may_be_dead(reinterpret_cast<std::uintptr_t>(entry.first.object)); });
  }
}

// What an iteration does under a monitor, it means to share.
void ConflictCheck::note_access(vm::Object* object, const void* place, unsigned bytes, int line,
                                std::optional<vm::Value> stored) {
  if (conflict_ || launch_.thread().monitors_held != monitors_before_) return;
  note(object, static_cast<const std::byte*>(place), bytes, {*plain_iteration_, line},
       stored ? std::optional(stored->bits) : std::nullopt);
}

vm::Method& ConflictCheck::stand_in_for(vm::Method& method) { return watched_copy_of(method); }

void ConflictCheck::report(vm::Object* object, const std::byte* place, std::uint64_t stored, std::uint64_t outer,
                           std::uint64_t middle, std::uint64_t inner, std::int32_t line, std::uint32_t bytes,
                           std::uint32_t is_store) noexcept {
  auto& check = static_cast<ConflictCheck&>(current());
  if (check.conflict_) return;
  const Evaluator& evaluator = check.launch_.evaluator();
  const auto iteration =
      static_cast<std::int64_t>((outer * *evaluator.extent(1) + middle) * *evaluator.extent(2) + inner);
  check.note(object, place, bytes, {iteration, line}, is_store != 0 ? std::optional(stored) : std::nullopt);
}

void ConflictCheck::note(vm::Object* object, const std::byte* place, std::uint32_t bytes, Use use,
                         std::optional<std::uint64_t> stored) {
  const std::size_t offset = place - reinterpret_cast<const std::byte*>(object);
  std::vector<History>& stretch = histories_[{object, offset / kStretchBytes * kStretchBytes + bytes}];
  const std::size_t index = offset % kStretchBytes / bytes;
  if (index >= stretch.size()) stretch.resize(std::bit_ceil(index + 1));
  History& history = stretch[index];
  const auto is_foreign = [&](const Use& earlier) {
    return earlier.iteration >= 0 && earlier.iteration != use.iteration;
  };
  // Iterations may all set a flag, as long as none looks at it.
  const bool stores_the_same = stored && std::memcmp(place, &*stored, bytes) == 0;
  const bool follows_write = is_foreign(history.write) && !stores_the_same;
  if (follows_write || (stored && is_foreign(history.first_read))) {
    const Use& earlier = follows_write ? history.write : history.first_read;
    conflict_ = fmt::format("iteration {} {} {} at line {}, and iteration {} {} it at line {}",
                            describe_iteration(earlier.iteration), follows_write ? "writes" : "reads",
                            describe_place(object, place), earlier.line, describe_iteration(use.iteration),
                            stored ? "writes" : "reads", use.line);
  }
  Use& kept = stored ? history.write : history.first_read;
  if (kept.iteration < 0) kept = use;
}

/// By the values of the indices, or by its place in a list.
std::string ConflictCheck::describe_iteration(std::int64_t iteration) const {
  const Evaluator& evaluator = launch_.evaluator();
  std::vector<std::int64_t> indices(plain_iteration_ ? 1 : launch_.kernel().dimensions);
  for (unsigned d = indices.size(); d-- > 0; iteration /= static_cast<std::int64_t>(*evaluator.extent(d))) {
    const Affine index =
        *evaluator.affine(std::ranges::find(launch_.kernel().bounds, d, &LoopBound::dimension)->tested);
    const auto count = static_cast<std::int64_t>(iteration % *evaluator.extent(d));
    indices[d] = d == 0 && nest_.iterator ? count : index.base + index.factors[d] * count;
  }
  return indices.size() == 1 ? std::to_string(indices[0]) : fmt::format("({})", fmt::join(indices, ", "));
}

std::string ConflictCheck::describe_place(vm::Object* object, const std::byte* place) const {
  const std::size_t offset = place - reinterpret_cast<const std::byte*>(object);
  const vm::Class& klass = vm::class_of(object);
  if (klass.is_array()) {
    const std::size_t index = (offset - heap::kHeaderBytes) / vm::bytes_of(klass.component->type);
    for (std::uint32_t i = 0; i < launch_.kernel().arguments.size(); ++i) {
      const Argument& argument = launch_.kernel().arguments[i];
      if (launch_.object(i) == object && !argument.name.empty()) return fmt::format("{}[{}]", argument.name, index);
    }
    return fmt::format("element {} of an array {}[{}]", index, klass.component->java_name(), object->length);
  }
  const bool is_static = klass.head == vm::Head::mirror;
  for (const vm::Class* owner = is_static ? &vm::class_of_mirror(object) : &klass; owner != nullptr;
       owner = owner->super) {
    for (const vm::Field& field : owner->fields) {
      if (field.offset == offset && field.is_static() == is_static)
        return fmt::format("the field {}.{}", owner->java_name(), field.name);
    }
  }
  return "a field of a " + klass.java_name();
}

}  // namespace cojvm::gpu
