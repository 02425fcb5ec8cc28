// Keeps the answers of Reach::find.
//
// An answer holds while each slot that it followed has the same object in it. The slots' pages are watched, so mostly
// nothing needs reading. Where a page has been written, its slots are compared. The same address is the same object
// only if no collection has come between, so then the search starts over.

#include <map>
#include <mutex>

#include "base/counters.hpp"
#include "dsm/device_pages.hpp"
#include "gpu/reach.hpp"
#include "vm/runtime/vm.hpp"

namespace cojvm::gpu {
namespace {

base::Counter searches("region_searches");

constexpr std::size_t kMostEntries = 4096;
constexpr std::size_t kMostSlots = std::size_t{64} << 20;
/// Following fewer costs less than a fault on a watched page, unless the objects are on a device.
constexpr std::size_t kLeastSlots = 256;

struct Entry {
  Paths paths;
  std::shared_ptr<const Reach> reach;
  /// When it was last known to hold.
  hlrc::Residency::Stamp stamp = 0;
  std::uint64_t collections = 0;
};

struct Cache {
  std::mutex mutex;  ///< The collector takes it.
  std::multimap<Origin, std::shared_ptr<Entry>> entries;
  std::size_t slots = 0;
  std::atomic<std::uint64_t> collections{0};

  void erase_if(const auto& is_doomed) {
    std::erase_if(entries, [&](const auto& entry) {
      const bool goes = is_doomed(entry.first, *entry.second);
      if (goes) slots -= entry.second->reach->slots.size();
      return goes;
    });
  }
};

Cache& cache = *new Cache;

bool has_same_references(const Reach& reach, hlrc::PageId page) {
  const dsm::AddressRange range = dsm::range_of({page, 1});
  auto slot = std::ranges::lower_bound(reach.slots, range.begin, {}, &Reach::Slot::address);
  for (; slot != reach.slots.end() && slot->address < range.end; ++slot) {
    if (*reinterpret_cast<vm::Object* const volatile*>(slot->address) != slot->value) return false;
  }
  return true;
}

/// No safepoint.
bool still_holds(Entry& entry) {
  std::unique_lock lock(cache.mutex);
  const hlrc::Residency::Stamp since = entry.stamp;
  const bool has_collected = entry.collections != cache.collections;
  lock.unlock();
  std::vector<hlrc::PageId> changed;
  const hlrc::Residency::Stamp now = vm::the_vm.node->device_pages().with_residency(
      [&](hlrc::Residency& residency) { return residency.watch(entry.reach->pages_of_slots, since, changed); });
  if (has_collected && !changed.empty()) return false;
  if (!std::ranges::all_of(changed, [&](hlrc::PageId page) { return has_same_references(*entry.reach, page); }))
    return false;
  lock.lock();
  entry.stamp = std::max(entry.stamp, now);
  entry.collections = cache.collections;
  return true;
}

std::shared_ptr<Entry> look_up(const Paths& paths, const Origin& origin) {
  const std::lock_guard lock(cache.mutex);
  for (auto [entry, end] = cache.entries.equal_range(origin); entry != end; ++entry) {
    if (entry->second->paths == paths) return entry->second;
  }
  return nullptr;
}

void keep(const Origin& origin, std::shared_ptr<Entry> fresh) {
  const std::lock_guard lock(cache.mutex);
  if (cache.entries.size() == kMostEntries || cache.slots > kMostSlots) {
    cache.erase_if([](const Origin&, const Entry&) { return true; });
  }
  cache.slots += fresh->reach->slots.size();
  cache.entries.emplace(origin, std::move(fresh));
}

}  // namespace

std::shared_ptr<const Reach> reach_from(vm::JavaThread& thread, const Paths& paths, const Origin& origin) {
  if (const std::shared_ptr<Entry> known = look_up(paths, origin)) {
    if (still_holds(*known)) return known->reach;
    const std::lock_guard lock(cache.mutex);
    cache.erase_if([&](const Origin&, const Entry& entry) { return &entry == known.get(); });
  }
  searches.add();
  const std::uint64_t collections = cache.collections;
  const auto fresh = std::make_shared<Entry>(paths, Reach::find(thread, paths, origin), 0, collections);
  const bool is_worth_keeping = fresh->reach->slots.size() >= kLeastSlots || vm::the_vm.node->protects_pages();
  if (is_worth_keeping && still_holds(*fresh)) keep(origin, fresh);
  return fresh->reach;
}

void forget_dead_reaches(const heap::LivenessTest& is_live) {
  const dsm::AddressRange own = vm::the_vm.node->own_slice();
  const std::lock_guard lock(cache.mutex);
  ++cache.collections;
  cache.erase_if([&](const Origin& origin, const Entry&) {
    return own.contains(origin.root) && !is_live({origin.root, origin.root + heap::kHeaderBytes});
  });
}

// Only its owner knows whether an object has died, which one that another node knows can do only in such a collection.
void forget_foreign_reaches() {
  const dsm::AddressRange own = vm::the_vm.node->own_slice();
  const std::lock_guard lock(cache.mutex);
  cache.erase_if([&](const Origin& origin, const Entry&) { return !own.contains(origin.root); });
}

}  // namespace cojvm::gpu
