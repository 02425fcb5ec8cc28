#include "vm/diagnosis/code_map.hpp"

#include <unwind.h>

#include <shared_mutex>

namespace cojvm::vm {
namespace {

std::shared_mutex map_mutex;
std::map<std::uintptr_t, const CodeSite*> sites_by_address;

const CodeSite* site_at(std::uintptr_t address) {
  const std::shared_lock lock(map_mutex);
  const auto after = sites_by_address.upper_bound(address);
  return after == sites_by_address.begin() ? nullptr : std::prev(after)->second;
}

/// The site of the compiled code that the thread has entered since it linked its top Frame, if any.
const CodeSite* unlinked_site(const JavaThread& thread) {
  struct Search {
    std::uintptr_t top_frame;
    const CodeSite* site;
  } search{thread.top_frame != nullptr ? reinterpret_cast<std::uintptr_t>(thread.top_frame) : UINTPTR_MAX, nullptr};
  const auto visit = [](_Unwind_Context* context, void* state) {
    auto& search = *static_cast<Search*>(state);
    if (_Unwind_GetCFA(context) > search.top_frame) return _URC_END_OF_STACK;
    int is_interrupted = 0;
    const std::uintptr_t address = _Unwind_GetIPInfo(context, &is_interrupted);
    search.site = site_at(is_interrupted != 0 ? address : address - 1);
    return search.site == nullptr ? _URC_NO_REASON : _URC_END_OF_STACK;
  };
  _Unwind_Backtrace(visit, &search);
  return search.site;
}

}  // namespace

void add_to_code_map(std::span<const CodeMapEntry> entries) {
  const std::lock_guard lock(map_mutex);
  for (const auto& [address, site] : entries) {
    const CodeSite*& known = sites_by_address[address];
    if (site != nullptr) known = site;
  }
}

// An entry at either end may be shared with a neighbour.
void remove_from_code_map(const void* start, std::size_t bytes) {
  const auto begin = reinterpret_cast<std::uintptr_t>(start);
  const std::lock_guard lock(map_mutex);
  const auto first = sites_by_address.lower_bound(begin);
  const auto last = sites_by_address.lower_bound(begin + bytes);
  if (first == last) return;
  sites_by_address.erase(first, last);
  sites_by_address[begin] = nullptr;
}

PackedLocation current_source_location() {
  PackedLocation location{};
  const auto is_outside_program = [&](const Method& method, std::uint32_t bci) {
    if (method.owner->is_jdk || method.is_hidden_frame) return true;
    location = PackedLocation::of(method, bci);
    return false;
  };
  const JavaThread* thread = JavaThread::current();
  if (thread == nullptr) return location;
  for (const CodeSite* site = unlinked_site(*thread); site != nullptr; site = site->inlined_at) {
    if (!is_outside_program(*site->method, site->bci)) return location;
  }
  walk_stack(*thread, is_outside_program, Frozen::left_out);
  return location;
}

}  // namespace cojvm::vm
