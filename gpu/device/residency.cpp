#include "gpu/device/residency.hpp"

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>

#include "base/counters.hpp"
#include "vm/runtime/vm.hpp"

namespace cojvm::gpu {
namespace {

base::Counter bytes_fetched_back("gpu_bytes_fetched_back");

constexpr std::size_t kBlockBytes = std::size_t{1} << 20;

std::uintptr_t round_up(std::uintptr_t address, std::size_t unit) { return divide_up(address, unit) * unit; }

void protect(std::uintptr_t begin, std::uintptr_t end, int protection) {
  if (begin != end && mprotect(reinterpret_cast<void*>(begin), end - begin, protection) != 0) {
    base::fatal("cannot protect heap pages ({}): raise vm.max_map_count", std::strerror(errno));
  }
}

}  // namespace

std::unique_ptr<Residency> Residency::create(DeviceMemory& memory, StreamPool& streams) {
  // A block has to be filled before any thread can see it. This file writes past the protection.
  const int file = open("/proc/self/mem", O_WRONLY | O_CLOEXEC);
  if (file < 0) return nullptr;
  void* page = mmap(nullptr, dsm::kPageBytes, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  const bool can_write = pwrite(file, "", 1, reinterpret_cast<off_t>(page)) == 1;
  munmap(page, dsm::kPageBytes);
  if (can_write) return std::make_unique<Residency>(memory, streams, file);
  close(file);
  return nullptr;
}

Residency::Residency(DeviceMemory& memory, StreamPool& streams, int own_memory_file)
    : memory_(memory),
      streams_(streams),
      own_memory_file_(own_memory_file),
      fault_handler_(vm::the_vm.node->heap_range(), [this](std::uintptr_t address) { return resolve_fault(address); }) {
}

std::size_t Residency::Array::block_at(std::uintptr_t address) const {
  return address / kBlockBytes - pages.begin / kBlockBytes;
}

Run Residency::Array::run_of(std::size_t block) const {
  const std::uintptr_t start = (pages.begin / kBlockBytes + block) * kBlockBytes;
  return {std::max(start, pages.begin), std::min(start + kBlockBytes, pages.end)};
}

Residency::Array* Residency::array_at(std::uintptr_t address) {
  const auto after = arrays_.upper_bound(address);
  Array* array = after != arrays_.begin() ? &std::prev(after)->second : nullptr;
  return array != nullptr && array->pages.contains(address) ? array : nullptr;
}

Residency::Use::Use(Residency& residency, const Window& window)
    : residency_(residency), array_(window.array), is_written_(window.kind.is_written) {
  // The collector reads arrays of references, and must not wait for the device.
  if (!window.has_own_pages() || window.holds_references) return;
  Lock lock(residency.mutex_);
  const auto [place, is_new] = residency.arrays_.try_emplace(array_);
  Array& array = place->second;
  if (is_new) {
    array.pages = window.pages();
    array.blocks.resize(array.block_at(array.pages.end - 1) + 1);
  }
  residency.block_settled_.wait(lock, [&] { return !array.is_leaving; });
  if (array.users++ == 0) residency.settle(lock, array);
  if (array.pin != nullptr) resident_ = array.pages;
}

Residency::Use::~Use() {
  const Lock lock(residency_.mutex_);
  const auto found = residency_.arrays_.find(array_);
  if (found == residency_.arrays_.end()) return;
  Array& array = found->second;
  if (--array.users != 0 || array.pin != nullptr) return;
  const std::size_t middle = array.blocks.size() / 2;
  if (array.blocks[middle].state != State::absent || array.blocks[middle].is_moving) return;
  array.blocks[middle].state = State::watched;
  protect(array.run_of(middle).begin, array.run_of(middle).end, is_written_ ? PROT_NONE : PROT_READ);
}

Run Residency::Use::resident_part(const Run& run) const {
  return {.begin = std::max(run.begin / kBlockBytes * kBlockBytes, resident_.begin),
          .end = std::min(round_up(run.end, kBlockBytes), resident_.end),
          .is_written = run.is_written,
          .route = Route::resident};
}

/// Decides, from what the host did since the last use, where the array lives during the next.
void Residency::settle(Lock& lock, Array& array) {
  const std::size_t middle = array.blocks.size() / 2;
  if (array.pin != nullptr) {
    if (std::exchange(array.taken_back, 0) > middle) evict(lock, array);
    return;
  }
  if (array.blocks[middle].state != State::watched) return;
  array.blocks[middle].state = State::absent;
  protect(array.run_of(middle).begin, array.run_of(middle).end, PROT_READ | PROT_WRITE);
  const Run whole{array.pages.begin, array.pages.end};
  const std::vector<std::size_t> chunks = memory_.chunks_of({&whole, 1});
  if (!memory_.set_aside(chunks.size())) return;
  try {
    array.pin = std::make_unique<DeviceMemory::Pin>(memory_, chunks);
    array.chunks = chunks.size();
    array.taken_back = 0;
  } catch (const DeviceError&) {
    memory_.put_back(chunks.size());  // It may still fit in batches.
  }
}

void Residency::evict(Lock& lock, Array& array) {
  array.is_leaving = true;
  for (std::size_t number = 0; number < array.blocks.size(); ++number) {
    block_settled_.wait(lock, [&] { return !array.blocks[number].is_moving; });
    if (array.blocks[number].state == State::modified) fetch_back(lock, array, number);
  }
  drop(array);
  array.is_leaving = false;
  block_settled_.notify_all();
}

void Residency::drop(Array& array) {
  protect(array.pages.begin, array.pages.end, PROT_READ | PROT_WRITE);
  std::ranges::fill(array.blocks, Block{});
  array.pin.reset();
  memory_.put_back(std::exchange(array.chunks, 0));
}

void Residency::forget_dead(const heap::LivenessTest& is_live) {
  const Lock lock(mutex_);
  for (auto entry = arrays_.begin(); entry != arrays_.end();) {
    if (is_live({entry->first, entry->first + heap::kHeaderBytes})) {
      ++entry;
      continue;
    }
    drop(entry->second);
    entry = arrays_.erase(entry);
  }
}

std::vector<Run> Residency::absent_blocks(const Run& part) {
  std::vector<Run> absent;
  const Lock lock(mutex_);
  const Array& array = *array_at(part.begin);
  for (std::size_t number = array.block_at(part.begin); number <= array.block_at(part.end - 1); ++number) {
    if (array.blocks[number].state == State::absent) absent.push_back(array.run_of(number));
  }
  return absent;
}

Residency::Hold::Hold(Residency& residency, Lane& lane, const Run& part) : Hold(residency, part.begin) {
  Lock lock(residency.mutex_);
  Array& array = *residency.array_at(part.begin);
  for (std::size_t number = array.block_at(part.begin); number <= array.block_at(part.end - 1); ++number) {
    Block& block = array.blocks[number];
    residency.block_settled_.wait(lock, [&] { return !block.is_moving; });
    if (block.state == State::absent) residency.upload(lock, lane, array, number);
    if (!part.is_written) continue;
    const Run run = array.run_of(number);
    ++block.writers;
    written_.end = run.end;
    if (std::exchange(block.state, State::modified) != State::modified) protect(run.begin, run.end, PROT_NONE);
  }
}

Residency::Hold::~Hold() {
  if (written_.size() == 0) return;
  const Lock lock(residency_.mutex_);
  Array& array = *residency_.array_at(written_.begin);
  for (std::size_t number = array.block_at(written_.begin); number <= array.block_at(written_.end - 1); ++number) {
    --array.blocks[number].writers;
  }
  residency_.block_settled_.notify_all();
}

void Residency::upload(Lock& lock, Lane& lane, Array& array, std::size_t number) {
  const Run run = array.run_of(number);
  const auto settle_as = [&](State state) {
    lock.lock();
    array.blocks[number] = {.state = state};
    block_settled_.notify_all();
  };
  array.blocks[number].is_moving = true;
  lock.unlock();
  protect(run.begin, run.end, PROT_READ);
  try {
    lane.upload(run);
    lane.finish();
  } catch (const DeviceError&) {
    protect(run.begin, run.end, PROT_READ | PROT_WRITE);
    settle_as(State::absent);
    throw;
  }
  settle_as(State::shared);
}

void Residency::fetch_back(Lock& lock, Array& array, std::size_t number) {
  const Run run = array.run_of(number);
  array.blocks[number].is_moving = true;
  lock.unlock();
  try {
    const base::ScopedActivity activity(base::Activity::gpu_copy, run.begin);
    const StreamPool::Lease stream = streams_.take();
    const HostCopy copy{memory_.data(run.begin), stream->staging(), run.size()};
    stream->download({&copy, 1});
    stream->wait();
    const ssize_t written = pwrite(own_memory_file_, stream->staging(), run.size(), static_cast<off_t>(run.begin));
    COJVM_CHECK(std::cmp_equal(written, run.size()), "cannot fill heap pages: {}", std::strerror(errno));
  } catch (const DeviceError& error) {
    base::fatal("{}, and it has the only copy of an array", error.message);
  }
  protect(run.begin, run.end, PROT_READ);
  bytes_fetched_back.add(run.size());
  lock.lock();
  array.blocks[number] = {.state = State::shared};
  block_settled_.notify_all();
}

bool Residency::resolve_fault(std::uintptr_t address) {
  Lock lock(mutex_);
  Array* array = array_at(address);
  if (array == nullptr) return false;
  const std::size_t number = array->block_at(address);
  Block& block = array->blocks[number];
  if (block.is_moving || block.writers != 0) {
    // A read that finds the block shared afterwards must not be taken for a write, so the access is tried again.
    block_settled_.wait(lock, [&] { return !block.is_moving && block.writers == 0; });
    if (block.state != State::modified) return true;
  }
  if (block.state == State::absent) return false;
  ++array->taken_back;
  if (block.state == State::modified) {
    fetch_back(lock, *array, number);
  } else {
    block.state = State::absent;
    protect(array->run_of(number).begin, array->run_of(number).end, PROT_READ | PROT_WRITE);
  }
  return true;
}

}  // namespace cojvm::gpu
