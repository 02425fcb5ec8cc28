// What compiled code remembers about class ids.

#include "jit/cpu/runtime_calls.hpp"
#include "vm/runtime/classes/linker.hpp"
#include "vm/runtime/classes/registry.hpp"

namespace cojvm::jit::runtime {
namespace {

std::mutex caches_mutex;
/// By the subject's class, and the subject.
std::map<std::pair<ClassId, const void*>, ClassCache> caches;

ClassCache& cache_for(const void* subject, const Class& owner) {
  const std::lock_guard lock(caches_mutex);
  return caches[{owner.id, subject}];
}

}  // namespace

std::array<ClassId, kMaxClassIds> storable_classes;

ClassCache& ClassCache::of(const Class& subject) { return cache_for(&subject, subject); }

ClassCache& ClassCache::of(const Method& subject) { return cache_for(&subject, *subject.owner); }

void ClassCache::clear() {
  // No cluster has classes enough for this tag.
  for (auto& entry : entries) entry.store((1U << kTagBits) - 1, std::memory_order_relaxed);
}

std::uint64_t ClassCache::remember(ClassId id, std::uint64_t answer) {
  entries[raw(id) % entries.size()].store(answer << kTagBits | raw(id) >> kPlaceBits, std::memory_order_release);
  return answer;
}

std::uint64_t cache_subtype(ClassCache* cache, ClassId id, const Class* wanted) noexcept {
  return cache->remember(id, vm::class_with_id(id).is_subtype_of(*wanted) ? 1 : 0);
}

std::uint64_t cache_selection(ClassCache* cache, ClassId id, Method* resolved) noexcept {
  return cache->remember(id,
                         reinterpret_cast<std::uint64_t>(vm::find_selected_method(vm::class_with_id(id), *resolved)));
}

std::int32_t can_store(const Object* array, const Object* element) noexcept {
  if (!vm::class_of(element).is_subtype_of(*vm::class_of(array).component)) return 0;
  // Only once, or threads that store several classes would fight over the entry.
  const std::atomic_ref storable(storable_classes[raw(array->class_id)]);
  if (storable.load(std::memory_order_relaxed) == ClassId{})
    storable.store(element->class_id, std::memory_order_relaxed);
  return 1;
}

void forget_cached_classes(const vm::Deaths& deaths) {
  vm::for_each_class([&](const Class& klass) {
    ClassId& storable = storable_classes[raw(klass.id)];
    if (klass.is_array() && (deaths.include(klass) || deaths.include(storable))) storable = ClassId{};
  });
  const std::lock_guard lock(caches_mutex);
  std::erase_if(caches, [&](const auto& entry) { return deaths.include(entry.first.first); });
  for (auto& [subject, cache] : caches) cache.clear();
}

}  // namespace cojvm::jit::runtime
