#include "gpu/device/device_memory.hpp"

#include <algorithm>
#include <numeric>

namespace cojvm::gpu {
namespace {

/// Mapping costs about the same for a large chunk as for a small one.
constexpr std::size_t kLargeChunkBytes = std::size_t{32} << 20;
constexpr std::uint64_t kCapacityForLargeChunks = std::uint64_t{4} << 30;

bool overlap(std::span<const hlrc::PageRun> some, std::span<const hlrc::PageRun> others) {
  auto one = some.begin();
  auto other = others.begin();
  while (one != some.end() && other != others.end()) {
    if (std::max(one->first, other->first) < std::min(one->end(), other->end())) return true;
    ++(one->end() < other->end() ? one : other);
  }
  return false;
}

}  // namespace

DeviceMemory::DeviceMemory(Device& device, dsm::AddressRange heap, std::uint64_t capacity, Evacuation evacuate)
    : device_(device),
      heap_(heap),
      chunk_bytes_(capacity >= kCapacityForLargeChunks ? kLargeChunkBytes : kMappingGranule),
      capacity_chunks_(capacity / chunk_bytes_),
      base_(device.reserve(2 * heap_.size() + log_bytes())),
      mapping_limit_(capacity_chunks_),
      evacuate_(std::move(evacuate)) {}

std::vector<std::size_t> DeviceMemory::chunks_of(std::span<const Run> runs,
                                                 std::span<const hlrc::PageRun> pages) const {
  std::vector<std::size_t> chunks;
  std::uintptr_t covered = 0;
  for (const hlrc::PageRun run : pages) {
    const dsm::AddressRange range = dsm::range_of(run);
    for (std::uintptr_t next = std::max(range.begin, covered); next < range.end; next = covered) {
      chunks.push_back(chunk_at(next));
      covered = heap_.begin + (chunks.back() + 1) * chunk_bytes_;
    }
  }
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

std::vector<std::size_t> DeviceMemory::chunks_of_log(std::uint64_t bytes) const {
  std::vector<std::size_t> chunks(divide_up(bytes, chunk_bytes_));
  std::iota(chunks.begin(), chunks.end(), 2 * heap_.size() / chunk_bytes_);
  return chunks;
}

bool DeviceMemory::unmap_oldest() {
  const auto oldest = std::ranges::min_element(
      mapped_, {}, [](const auto& entry) { return std::pair(entry.second.pins, entry.second.last_use); });
  if (oldest == mapped_.end() || oldest->second.pins != 0) return false;
  const std::uintptr_t first = raw(address_of(oldest->first)) - offset();
  if (heap_.contains(first)) evacuate_({first, first + chunk_bytes_});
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

DeviceMemory::Pin::Pin(DeviceMemory& memory, const std::vector<std::size_t>& chunks) : Pin(memory) {
  chunks_.reserve(chunks.size());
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

DeviceMemory::Claim::Claim(DeviceMemory& memory, std::vector<hlrc::PageRun> used, std::vector<hlrc::PageRun> written,
                           std::size_t chunks)
    : memory_(memory), used_(std::move(used)), written_(std::move(written)), chunks_(chunks) {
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
  std::erase(memory_.claims_, this);
  memory_.claimed_chunks_ -= chunks_;
  memory_.claims_changed_.notify_all();
}

void DeviceMemory::Claim::end_uploads() {
  const std::lock_guard lock(memory_.mutex_);
  is_uploading_ = false;
  memory_.claims_changed_.notify_all();
}

bool DeviceMemory::Claim::conflicts_with(const Claim& other) const {
  return overlap(written_, other.used_) || overlap(used_, other.is_uploading_ ? other.used_ : other.written_);
}

}  // namespace cojvm::gpu
