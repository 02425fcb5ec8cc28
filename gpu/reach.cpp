#include "gpu/reach.hpp"

#include <algorithm>
#include <bitset>
#include <unordered_map>

#include "vm/runtime/objects.hpp"

namespace cojvm::gpu {
namespace {

using dsm::kPageBytes;
using hlrc::PageRun;

/// Breadth first, so that each object is entered at its least depth.
class Search {
 public:
  Search(const Paths& paths, Reach& reach) : paths_(paths), reach_(reach) {}

  void run(const Origin& origin) {
    auto* root = reinterpret_cast<vm::Object*>(origin.root);
    if (origin.is_whole()) visit(root, 0);
    for (std::int64_t i = origin.first; i < origin.end; ++i) follow(root->elements<vm::Object*>()[i], 1);
    for (std::size_t next = 0; next < pending_.size(); ++next) {  // NOLINT(modernize-loop-convert): it grows.
      const auto [object, depth] = pending_[next];
      const ClassPlan& plan = plan_for(object->class_id);
      for (const std::uint32_t offset : plan.followed_offsets) follow(object->at<vm::Object*>(offset), depth + 1);
      if (!plan.follows_elements) continue;
      for (heap::ReferenceSlot& element : vm::references_in(object)) follow(element, depth + 1);
    }
    list_pages();
  }

 private:
  /// The objects that start in one page.
  struct Page {
    std::bitset<kPageBytes / heap::kGranuleBytes> starts;
    std::uintptr_t end = 0;
    dsm::AddressRange written;
    std::uint8_t width = 0;
  };
  struct ClassPlan {
    const vm::Class* klass;
    std::vector<std::uint32_t> followed_offsets;
    bool follows_elements;
    bool is_written;
  };

  const ClassPlan& plan_for(ClassId id) {
    if (last_plan_ != nullptr && last_plan_->klass->id == id) return *last_plan_;
    const auto [place, is_new] = plans_.try_emplace(id);
    if (is_new) place->second = make_plan(vm::class_with_id(id));
    return *(last_plan_ = &place->second);
  }

  ClassPlan make_plan(vm::Class& klass) {
    reach_.classes.insert(&klass);
    ClassPlan plan{&klass};
    const auto has = [&](const FieldPlace& field) { return klass.is_subtype_of(vm::class_with_id(field.owner)); };
    for (const FieldPlace& field : paths_.loaded_reference_fields) {
      if (has(field)) plan.followed_offsets.push_back(field.offset);
    }
    vm::BasicType element = klass.is_array() ? klass.component->type : vm::BasicType::void_;
    if (element == vm::BasicType::boolean) element = vm::BasicType::byte;
    plan.follows_elements = element == vm::BasicType::reference && paths_.loads_reference_elements;
    plan.is_written =
        std::ranges::any_of(paths_.stored_fields, has) || std::ranges::count(paths_.stored_elements, element) != 0;
    return plan;
  }

  void follow(heap::ReferenceSlot& slot, unsigned depth) {
    vm::Object* object = std::atomic_ref(slot.without_barrier()).load(std::memory_order_relaxed);
    reach_.slots.push_back({reinterpret_cast<std::uintptr_t>(&slot), object});
    reach_.has_null |= object == nullptr;
    if (object == nullptr) return;
    if (depth <= kRowDepths && plan_for(object->class_id).klass->is_array()) {
      reach_.shortest[depth - 1] = std::min(reach_.shortest[depth - 1], object->length);
    }
    visit(object, depth);
  }

  void visit(vm::Object* object, unsigned depth) {
    const auto address = reinterpret_cast<std::uintptr_t>(object);
    const std::uintptr_t number = address / kPageBytes;
    if (number != last_page_.first) last_page_ = {number, &pages_[number]};
    Page& page = *last_page_.second;
    auto is_visited = page.starts[address % kPageBytes / heap::kGranuleBytes];
    if (is_visited) return;
    is_visited = true;

    const ClassPlan& plan = plan_for(object->class_id);
    const vm::Class& klass = *plan.klass;
    const std::uintptr_t end =
        address + (klass.is_array() ? vm::array_bytes(klass, object->length) : klass.shape.instance_bytes);
    page.width = klass.is_array() ? vm::bytes_of(klass.component->type) : heap::kSlotBytes;
    page.end = std::max(page.end, end);
    // An array's header may have a page of its own, where the host can then go on reading it.
    const std::uintptr_t first_written = address + (klass.is_array() ? heap::kHeaderBytes : 0);
    if (plan.is_written && first_written != end) {
      const bool is_first = page.written.size() == 0;
      page.written = {is_first ? first_written : std::min(page.written.begin, first_written),
                      std::max(page.written.end, end)};
    }
    if (klass.is_array() && klass.component->is_primitive()) reach_.arrays_of_numbers.push_back(address);
    if (plan.follows_elements || !plan.followed_offsets.empty()) pending_.emplace_back(object, depth);
  }

  void list_pages() {
    for (const auto& [number, page] : pages_) {
      reach_.pages.push_back(pages_under(dsm::AddressRange{number * kPageBytes, page.end}));
      if (page.written.size() == 0) continue;
      const dsm::AddressRange written = dsm::range_of(pages_under(page.written));
      reach_.writable.push_back({.begin = written.begin, .end = written.end, .width = page.width, .is_written = true});
    }
    join(reach_.pages);
    join(reach_.writable);
    std::ranges::sort(reach_.arrays_of_numbers);
    if (!std::ranges::is_sorted(reach_.slots, {}, &Reach::Slot::address))
      std::ranges::sort(reach_.slots, {}, &Reach::Slot::address);
    std::vector<hlrc::PageId> pages;
    for (const Reach::Slot& slot : reach_.slots) {
      if (pages.empty() || pages.back() != dsm::page_of(slot.address)) pages.push_back(dsm::page_of(slot.address));
    }
    reach_.pages_of_slots = hlrc::runs_of(pages);
  }

  const Paths& paths_;
  Reach& reach_;
  std::unordered_map<std::uintptr_t, Page> pages_;
  std::unordered_map<ClassId, ClassPlan> plans_;
  std::vector<std::pair<vm::Object*, unsigned>> pending_;
  // Neighbours in an array tend to share both.
  std::pair<std::uintptr_t, Page*> last_page_{};
  const ClassPlan* last_plan_ = nullptr;
};

/// A launch strings a few sorted lists together.
template <typename T>
void sort_by(std::vector<T>& items, auto key) {
  constexpr unsigned kMostMerges = 8;
  auto sorted_end = std::ranges::is_sorted_until(items, {}, key);
  for (unsigned merges = 0; sorted_end != items.end(); ++merges) {
    if (merges == kMostMerges) {
      std::ranges::sort(items, {}, key);
      return;
    }
    const auto next_end = std::ranges::is_sorted_until(sorted_end, items.end(), {}, key);
    std::vector<T> merged;
    merged.reserve(next_end - items.begin());
    std::ranges::merge(items.begin(), sorted_end, sorted_end, next_end, std::back_inserter(merged), {}, key, key);
    std::ranges::copy(merged, items.begin());
    sorted_end = next_end;
  }
}

}  // namespace

std::unique_ptr<Reach> Reach::find(vm::JavaThread& thread, const Paths& paths, const Origin& origin) {
  auto reach = std::make_unique<Reach>();
  Search(paths, *reach).run(origin);
  thread.poll();
  return reach;
}

void join(std::vector<PageRun>& runs) {
  sort_by(runs, &PageRun::first);
  std::size_t kept = 0;
  for (const PageRun run : runs) {
    if (kept != 0 && run.first <= runs[kept - 1].end()) {
      PageRun& last = runs[kept - 1];
      last.count = raw(std::max(last.end(), run.end())) - raw(last.first);
    } else {
      runs[kept++] = run;
    }
  }
  runs.resize(kept);
}

void join(std::vector<Run>& runs) {
  sort_by(runs, &Run::begin);
  std::size_t kept = 0;
  for (const Run& run : runs) {
    if (kept != 0 && run.begin <= runs[kept - 1].end && run.width == runs[kept - 1].width) {
      runs[kept - 1].end = std::max(runs[kept - 1].end, run.end);
    } else {
      runs[kept++] = run;
    }
  }
  runs.resize(kept);
}

}  // namespace cojvm::gpu
