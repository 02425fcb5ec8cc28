#include "gpu/device/device_memory.hpp"

#include <algorithm>

namespace cojvm::gpu {
namespace {

/// Mapping costs about the same for a large chunk as for a small one.
constexpr std::size_t kLargeChunkBytes = std::size_t{32} << 20;
constexpr std::uint64_t kCapacityForLargeChunks = std::uint64_t{4} << 30;

}  // namespace

DeviceMemory::DeviceMemory(Device& device, dsm::Node& node, std::uint64_t capacity)
    : device_(device),
      heap_(node.heap_range()),
      base_(device.reserve(2 * heap_.size())),
      chunk_bytes_(capacity >= kCapacityForLargeChunks ? kLargeChunkBytes : kMappingGranule),
      capacity_chunks_(capacity / chunk_bytes_),
      mapping_limit_(capacity_chunks_),
      watched_pages_(node.node_count() > 1 ? std::make_unique<WatchedPages>(node) : nullptr) {}

std::vector<std::size_t> DeviceMemory::chunks_of(std::span<const Run> runs) const {
  std::vector<std::size_t> chunks;
  for (const Run& run : runs) {
    if (run.size() == 0) continue;
    for (std::size_t chunk = chunk_at(run.begin); chunk <= chunk_at(run.end - 1); ++chunk) {
      chunks.push_back(chunk);
      if (needs_twin(run)) chunks.push_back(chunk + heap_.size() / chunk_bytes_);
    }
  }
  std::ranges::sort(chunks);
  chunks.erase(std::unique(chunks.begin(), chunks.end()), chunks.end());
  return chunks;
}

bool DeviceMemory::unmap_oldest() {
  const auto oldest = std::ranges::min_element(
      mapped_, {}, [](const auto& entry) { return std::pair(entry.second.pins, entry.second.last_use); });
  if (oldest == mapped_.end() || oldest->second.pins != 0) return false;
  const std::uintptr_t first = raw(address_of(oldest->first)) - offset();
  if (watched_pages_ && heap_.contains(first)) watched_pages_->forget({first, first + chunk_bytes_});
  device_.unmap(address_of(oldest->first), chunk_bytes_);
  mapped_.erase(oldest);
  return true;
}

void DeviceMemory::map(std::size_t chunk) {
  while (mapped_.size() >= mapping_limit_ || !device_.map(address_of(chunk), chunk_bytes_)) {
    mapping_limit_ = std::min<std::size_t>(mapping_limit_, mapped_.size());
    if (!unmap_oldest()) {
      throw DeviceError{fmt::format("the GPU is out of memory after {} MiB", mapped_.size() * chunk_bytes_ >> 20)};
    }
  }
}

bool DeviceMemory::set_aside(std::size_t chunks) {
  const std::lock_guard lock(mutex_);
  if (set_aside_ + chunks > mapping_limit_ / 2 || claimed_chunks_ + chunks > chunk_limit()) return false;
  set_aside_ += chunks;
  return true;
}

void DeviceMemory::put_back(std::size_t chunks) {
  const std::lock_guard lock(mutex_);
  set_aside_ -= chunks;
  claims_changed_.notify_all();
}

DeviceMemory::Pin::Pin(DeviceMemory& memory, const std::vector<std::size_t>& chunks) : Pin(memory) {
  const std::lock_guard lock(memory.mutex_);
  for (const std::size_t number : chunks) {
    if (!memory.mapped_.contains(number)) memory.map(number);
    Chunk& chunk = memory.mapped_[number];
    ++chunk.pins;
    chunk.last_use = ++memory.clock_;
    chunks_.push_back(number);
  }
}

DeviceMemory::Pin::~Pin() {
  const std::lock_guard lock(memory_.mutex_);
  for (const std::size_t number : chunks_) --memory_.mapped_[number].pins;
}

DeviceMemory::Claim::Claim(DeviceMemory& memory, std::vector<Run> runs, std::size_t chunks)
    : memory_(memory), runs_(std::move(runs)), chunks_(chunks) {
  std::ranges::sort(runs_, {}, &Run::begin);
  std::unique_lock lock(memory.mutex_);
  memory.claims_changed_.wait(lock, [&] {
    // The limit may have fallen since the launch was planned, and then no waiting would help.
    return (memory.claims_.empty() || memory.claimed_chunks_ + chunks <= memory.chunk_limit()) &&
           std::ranges::none_of(memory.claims_, [&](const Claim* other) { return conflicts_with(*other); });
  });
  memory.claims_.push_back(this);
  memory.claimed_chunks_ += chunks;
}

DeviceMemory::Claim::~Claim() {
  const std::lock_guard lock(memory_.mutex_);
  memory_.claims_.remove(this);
  memory_.claimed_chunks_ -= chunks_;
  memory_.claims_changed_.notify_all();
}

void DeviceMemory::Claim::end_uploads() {
  const std::lock_guard lock(memory_.mutex_);
  is_uploading_ = false;
  memory_.claims_changed_.notify_all();
}

bool DeviceMemory::Claim::conflicts_with(const Claim& other) const {
  auto mine = runs_.begin();
  auto theirs = other.runs_.begin();
  while (mine != runs_.end() && theirs != other.runs_.end()) {
    const bool overlap = std::max(mine->begin, theirs->begin) < std::min(mine->end, theirs->end);
    const bool may_arrive_late = other.is_uploading_ && theirs->route != Route::resident;
    if (overlap && (mine->is_written || theirs->is_written || may_arrive_late)) return true;
    ++(mine->end < theirs->end ? mine : theirs);
  }
  return false;
}

}  // namespace cojvm::gpu
