#include "gpu/device/watched_pages.hpp"

#include <algorithm>

namespace cojvm::gpu {
namespace {

using dsm::AddressRange;
using dsm::kPageBytes;

/// Below this, copying the run costs less than faults on its samples would.
constexpr std::size_t kLeastRunBytes = std::size_t{128} << 10;
constexpr unsigned kSamples = 3;

AddressRange whole_pages_in(const Run& run) {
  const std::uintptr_t begin = divide_up(run.begin, kPageBytes) * kPageBytes;
  return {begin, std::max(begin, run.end / kPageBytes * kPageBytes)};
}

std::array<AddressRange, kSamples> samples_of(const Run& run) {
  const AddressRange pages = whole_pages_in(run);
  std::array<AddressRange, kSamples> samples;
  for (unsigned i = 0; i < kSamples; ++i) {
    const std::uintptr_t page = pages.begin + part_start(pages.size() / kPageBytes, kSamples + 1, i + 1) * kPageBytes;
    samples[i] = {page, page + kPageBytes};
  }
  return samples;
}

}  // namespace

WatchedPages::WatchedPages(dsm::Node& node)
    : node_(node), heap_begin_(node.heap_range().begin), on_device_(node.heap_range().size() / kPageBytes) {}

std::atomic_ref<bool> WatchedPages::is_on_device(std::uintptr_t page) const {
  return std::atomic_ref(on_device_[(page - heap_begin_) / kPageBytes]);
}

bool WatchedPages::is_current(AddressRange pages) const {
  for (std::uintptr_t page = pages.begin; page < pages.end; page += kPageBytes) {
    if (!is_on_device(page)) return false;
  }
  return node_.are_unchanged(pages);
}

bool WatchedPages::is_long_enough(const Run& run) { return run.size() >= kLeastRunBytes; }

bool WatchedPages::looks_unchanged(const Run& run) const {
  return 2 * std::ranges::count_if(samples_of(run), [&](AddressRange page) { return node_.are_unchanged(page); }) >
         kSamples;
}

void WatchedPages::watch_samples(const Run& run) {
  for (const AddressRange page : samples_of(run)) {
    forget(page);
    node_.watch_pages(page);
  }
}

std::vector<Run> WatchedPages::watch(const Run& run) {
  const AddressRange pages = whole_pages_in(run);
  if (pages.size() == 0) return {run};
  std::vector<Run> missing;
  const auto add = [&](std::uintptr_t begin, std::uintptr_t end) {
    if (begin == end) return;
    if (missing.empty() || missing.back().end != begin) missing.push_back({begin, begin, run.width});
    missing.back().end = end;
  };
  add(run.begin, pages.begin);
  if (!is_current(pages)) {
    for (std::uintptr_t page = pages.begin; page < pages.end; page += kPageBytes) {
      if (!is_current({page, page + kPageBytes})) add(page, page + kPageBytes);
      is_on_device(page).store(true, std::memory_order_relaxed);
    }
  }
  add(pages.end, run.end);
  // Only these: renewing another page's watch could hide a write that came since it was checked.
  for (const Run& part : missing) {
    if (whole_pages_in(part).size() != 0) node_.watch_pages(whole_pages_in(part));
  }
  return missing;
}

void WatchedPages::forget(AddressRange range) {
  for (std::uintptr_t page = range.begin / kPageBytes * kPageBytes; page < range.end; page += kPageBytes) {
    is_on_device(page).store(false, std::memory_order_relaxed);
  }
}

}  // namespace cojvm::gpu
