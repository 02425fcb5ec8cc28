#include "vm/runtime/classes/unloading.hpp"

#include <mutex>
#include <set>

#include "base/counters.hpp"
#include "vm/runtime/classes/linker.hpp"
#include "vm/runtime/classes/registry.hpp"
#include "vm/runtime/vm.hpp"

namespace cojvm::vm {
namespace {

constexpr std::size_t kLeastMetadataAllowance = 32 << 20;
/// The parsed constants, the members and the interpreter's cells, for each byte of a class file.
constexpr std::size_t kMetadataPerFileByte = 8;

base::Counter classes_unloaded("classes_unloaded");
std::atomic<std::uint64_t> class_files_unloaded{0};
std::atomic<std::uint64_t> cluster_collections{0};
/// Bytes of metadata that may be made before the next collection.
std::atomic<std::int64_t> metadata_allowance{kLeastMetadataAllowance};

std::mutex pins_mutex;
std::multiset<ClassId> pinned_ids;

std::vector<WeakTable*>& weak_tables() {
  static std::vector<WeakTable*> tables;
  return tables;
}

std::size_t metadata_bytes(const Class& klass) {
  return sizeof(Class) + (klass.file ? kMetadataPerFileByte * klass.file->bytes.size() : 0);
}

void for_each_unloadable_class(const std::function<void(Class&)>& visit) {
  for_each_class([&](Class& klass) {
    if (!klass.is_permanent) visit(klass);
  });
}

bool is_reached(const Class& klass, const heap::NativePointers& pointers) {
  return pointers.reach(&klass, sizeof(klass)) ||
         pointers.reach(klass.methods.data(), std::span(klass.methods).size_bytes()) ||
         pointers.reach(klass.fields.data(), std::span(klass.fields).size_bytes());
}

void free_class(Class& klass) {
  classes_unloaded.add();
  if (klass.file) ++class_files_unloaded;
  free_links(klass);
  delete std::atomic_ref(class_table[raw(klass.id)].pointer).exchange(nullptr);
}

void unload(const Deaths& deaths) {
  for (WeakTable* table : weak_tables()) table->forget(deaths);
  if (deaths.classes().empty()) return;
  forget_frame_layouts();
  for (Class* klass : deaths.classes()) free_class(*klass);
}

class Unloader final : public heap::WeakClient {
 public:
  void visit_weak_roots(const heap::ObjectVisitor& visit) override {
    for_each_unloadable_class([&](const Class& klass) { visit(klass.mirror); });
    for (WeakTable* table : weak_tables()) table->visit_weak_roots(visit);
  }

  void visit_roots_in_use(const heap::NativePointers& pointers, const heap::ObjectVisitor& visit) override {
    for_each_unloadable_class([&](const Class& klass) {
      if (is_reached(klass, pointers)) visit(klass.mirror);
    });
    for (WeakTable* table : weak_tables()) table->visit_roots_in_use(pointers, visit);
  }

  std::vector<ClassId> classes_known_by_id() override {
    const std::lock_guard lock(pins_mutex);
    return {pinned_ids.begin(), pinned_ids.end()};
  }

  void forget(std::span<Object* const> dead) override {
    ++cluster_collections;
    if (!dead.empty()) unload(Deaths(dead));
    std::size_t live_bytes = 0;
    for_each_unloadable_class([&](const Class& klass) { live_bytes += metadata_bytes(klass); });
    metadata_allowance = static_cast<std::int64_t>(std::max(kLeastMetadataAllowance, live_bytes));
  }
};

}  // namespace

Deaths::Deaths(std::span<Object* const> sorted_objects) : objects_(sorted_objects) {
  for_each_class([&](Class& klass) {
    if (include(klass)) classes_.push_back(&klass);
  });
}

WeakTable::WeakTable() noexcept { weak_tables().push_back(this); }

ClassPin::ClassPin(ClassId id) : id_(id) {
  const std::lock_guard lock(pins_mutex);
  pinned_ids.insert(id);
}

ClassPin::~ClassPin() {
  const std::lock_guard lock(pins_mutex);
  pinned_ids.erase(pinned_ids.find(id_));
}

void account_for_metadata(const Class& klass) {
  if (klass.is_permanent) return;
  const auto bytes = static_cast<std::int64_t>(metadata_bytes(klass));
  const std::int64_t before = metadata_allowance.fetch_sub(bytes);
  if (before >= 0 && before < bytes) the_vm.heap->suggest_collection();
}

std::uint64_t unloaded_class_count() { return class_files_unloaded; }

std::uint64_t unloading_epoch() { return cluster_collections; }

heap::WeakClient& class_unloader() {
  static Unloader unloader;
  return unloader;
}

}  // namespace cojvm::vm
