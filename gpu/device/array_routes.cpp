#include "gpu/device/array_routes.hpp"

#include "vm/runtime/vm.hpp"

namespace cojvm::gpu {
namespace {

using hlrc::PageRun;
using hlrc::Protection;

constexpr std::int64_t kLeastStreamedBytes = std::int64_t{1} << 20;
constexpr unsigned kSamples = 3;
/// A fault costs about as much as streaming so many pages.
constexpr std::uint32_t kSamplePages = 256;
/// An array gives up its room to one that has been used so many times since it last was.
constexpr std::uint64_t kIdleRounds = 4;
constexpr std::size_t kMostRoles = 4096;

std::array<PageRun, kSamples> samples_of(const Run& part) {
  const PageRun pages = pages_under(part);
  const std::uint32_t count = std::clamp(pages.count / (2 * kSamples), 1U, kSamplePages);
  std::array<PageRun, kSamples> samples{};
  for (unsigned i = 0; i < kSamples; ++i) {
    samples[i] = {pages.first + static_cast<std::uint32_t>(part_start(pages.count - count, kSamples + 1, i + 1)),
                  count};
  }
  return samples;
}

}  // namespace

bool ArrayRoutes::may_stream(const Window& window) {
  return window.length * window.kind.width >= kLeastStreamedBytes && !window.holds_references && window.has_own_pages();
}

bool ArrayRoutes::was_left_alone(const Run& part) {
  if (vm::the_vm.is_distributed) return true;
  const Protection left_as = part.is_written ? Protection::none : Protection::read;
  return pages_.with_residency([&](const hlrc::Residency& residency) {
    const auto is_intact = [&](PageRun sample) {
      hlrc::PageId page = sample.first;
      while (page < sample.end() && residency.limit(page) <= left_as) ++page;
      return page == sample.end();
    };
    return 2 * std::ranges::count_if(samples_of(part), is_intact) > kSamples;
  });
}

void ArrayRoutes::note_streamed(const Run& part) {
  if (vm::the_vm.is_distributed) return;
  pages_.with_residency([&](hlrc::Residency& residency) {
    std::vector<hlrc::PageId> ignored;
    for (const PageRun sample : samples_of(part)) {
      if (part.is_written) residency.set_trap(sample);
      if (!part.is_written) residency.watch({&sample, 1}, 0, ignored);
    }
  });
}

bool ArrayRoutes::find_room(Array& array, std::uint64_t bytes) {
  if (bytes <= array.room) return true;
  leave(array);
  if (bytes > room_) return false;
  const std::uint64_t round = uses_ - array.last_use;
  for (auto other = arrays_.begin(); taken_ + bytes > room_ && other != arrays_.end(); ++other) {
    if (uses_ - other->second.last_use > kIdleRounds * round) leave(other->second);
  }
  if (taken_ + bytes > room_) return false;
  taken_ += array.room = bytes;
  return true;
}

bool ArrayRoutes::stays(const Window& window, const Run& part, Role role) {
  const std::lock_guard lock(mutex_);
  ++uses_;
  Array& array = arrays_[window.array];
  // Another node's array may have died unnoticed.
  const bool is_known = std::exchange(array.length, window.length) == window.length;
  const bool should_stay = is_known ? was_left_alone(array.last_part) : roles_that_stay_.erase(role) != 0;
  const std::optional<Role> first_role = std::exchange(array.first_role, is_known ? std::nullopt : std::optional(role));
  if (roles_that_stay_.size() == kMostRoles) roles_that_stay_.clear();
  if (is_known && should_stay && first_role) roles_that_stay_.insert(*first_role);
  if (!should_stay || !find_room(array, part.size())) leave(array);
  array.last_part = part;
  array.last_use = uses_;
  return array.room != 0;
}

void ArrayRoutes::forget_dead(const heap::LivenessTest& is_live) {
  const dsm::AddressRange own = vm::the_vm.node->own_slice();
  const std::lock_guard lock(mutex_);
  std::erase_if(arrays_, [&](const auto& entry) {
    const bool is_dead = own.contains(entry.first) && !is_live({entry.first, entry.first + heap::kHeaderBytes});
    if (is_dead) taken_ -= entry.second.room;
    return is_dead;
  });
}

}  // namespace cojvm::gpu
