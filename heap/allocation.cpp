// The slow paths of allocation.

#include <cstring>

#include "base/counters.hpp"
#include "heap/heap_state.hpp"
#include "threads/stack.hpp"

namespace cojvm::heap {
namespace {

// A thread that has used so many buffers takes as many at once. It then knows the next one, and can prefetch it.
constexpr std::size_t kBuffersAtOnce = 8;
// A bigger object that misses the buffer is placed by itself, so that the rest of the buffer is not lost.
constexpr std::size_t kMaxBufferedBytes = kBufferBytes / 8;
// A small object that fits none of so many holes of a sieve is placed by itself. They are passed over, or a few tiny
// holes would block all that lie behind them.
constexpr unsigned kHolesTried = 8;
constexpr std::size_t kSmallObjectBytes = 256;
constexpr std::size_t kCacheLineBytes = 64, kPrefetchDistance = 2048;

base::Counter bytes_allocated("bytes_allocated");

}  // namespace

Mutator::Mutator(threads::Registry& registry, Heap& heap)
    : Thread(registry), granule_table(heap.state_->space.granule_table()), heap_(heap) {
  const std::lock_guard lock(heap_.state_->mutex);
  heap_.state_->mutators.push_back(this);
}

Mutator::~Mutator() {
  heap_.state_->retire_buffers(*this);
  const std::lock_guard lock(heap_.state_->mutex);
  std::erase(heap_.state_->mutators, this);
}

std::uintptr_t Mutator::allocate_slow(std::size_t bytes, Content content) {
  poll();
  const std::uint64_t before = allocated_bytes();
  const std::uintptr_t address = heap_.state_->allocate(*this, bytes, content);
  handed_bytes_ = before + (address != 0 ? bytes : 0) + room_in_buffers();
  return address;
}

Object* Mutator::allocate_apart(ClassId class_id, std::int32_t length, std::size_t bytes, Content content) {
  poll();
  Heap::State& heap = *heap_.state_;
  const std::size_t size = in_granules(bytes);
  if (heap.spend_credit(*this, size, size) == 0) return nullptr;
  const dsm::AddressRange range = heap.space.take_aligned(content, size);
  if (range.begin == 0) {
    heap.refund(size);
    return nullptr;
  }
  bytes_allocated.add(size);
  handed_bytes_ += size;
  return make_object(range.begin, class_id, length);
}

std::size_t Mutator::room_in_buffers() const {
  std::size_t room = 0;
  for (const AllocationBuffer& buffer : buffers) room += buffer.limit - buffer.cursor;
  return room;
}

Object* Mutator::allocate_overdue(ClassId class_id, std::int32_t length, std::size_t bytes, Content content) {
  std::uintptr_t address = bump(in_granules(bytes), content);
  if (address == 0) {
    Heap::State& heap = *heap_.state_;
    address = heap.space.take_from_reserve(content, in_granules(bytes)).begin;
    if (address == 0) base::fatal("the heap is too fragmented to go on: raise -Xmx");
    const std::lock_guard lock(heap.mutex);
    heap.spent += in_granules(bytes);
  }
  return make_object(address, class_id, length);
}

std::uintptr_t Heap::State::allocate(Mutator& mutator, std::size_t bytes, Content content) {
  AllocationBuffer& buffer = mutator.buffers[raw(content)];
  const bool is_buffered = bytes <= kMaxBufferedBytes;
  if (is_buffered && bytes <= buffer.end - buffer.cursor) {
    const std::size_t more = std::min(kBufferBytes, buffer.end - buffer.limit);
    std::memset(reinterpret_cast<void*>(buffer.limit), 0, more);
    buffer.limit += more;
    return std::exchange(buffer.cursor, buffer.cursor + bytes);
  }
  const std::size_t refills = buffer.refills;
  if (is_buffered && buffer.sieve.range.size() == 0) {
    retire_buffer(mutator, content);
    buffer = {.sieve = take_sieve(content, bytes), .refills = refills};
  }
  const bool is_in_sieve = buffer.sieve.range.size() != 0;
  if (is_buffered && is_in_sieve && move_to_next_hole(buffer, bytes)) {
    return std::exchange(buffer.cursor, buffer.cursor + bytes);
  }
  // A collection may follow, and the end of a hole that an earlier call handled is the address of an object.
  threads::wipe_unused_stack<1024>();
  if (!is_buffered || is_in_sieve) return take_memory(mutator, content, bytes, bytes).begin;
  const std::size_t most = kBufferBytes * (refills < kBuffersAtOnce ? 1 : kBuffersAtOnce);
  const dsm::AddressRange range = take_memory(mutator, content, bytes, most);
  if (range.begin != 0) {
    buffer = {.cursor = range.begin + bytes,
              .limit = std::min(range.end, range.begin + kBufferBytes),
              .end = range.end,
              .refills = refills + 1};
  }
  return range.begin;
}

[[gnu::noinline]] bool Heap::State::move_to_next_hole(AllocationBuffer& buffer, std::size_t bytes) {
  Sieve& sieve = buffer.sieve;
  for (unsigned tried = 0; tried < (bytes < kSmallObjectBytes ? kHolesTried : 1) && sieve.range.size() != 0; ++tried) {
    const dsm::AddressRange hole = space.first_hole_in(sieve.range);
    sieve.range.begin = hole.end;
    if (hole.size() < bytes) continue;
    if (buffer.cursor != buffer.end) space.granule_at(buffer.cursor) = Granule::gap;
    sieve.free_bytes += buffer.end - buffer.cursor;
    sieve.free_bytes -= hole.size();
    for (std::size_t line = 0; line < hole.size() + kCacheLineBytes; line += kCacheLineBytes)
      __builtin_prefetch(reinterpret_cast<void*>(hole.begin + kPrefetchDistance + line), 1);
    std::memset(reinterpret_cast<void*>(hole.begin), 0, hole.size());
    buffer.cursor = hole.begin;
    buffer.limit = buffer.end = hole.end;
    return true;
  }
  return false;
}

// Without credit at hand, the usual way asks for more or starts a collection.
[[gnu::noinline]] Sieve Heap::State::take_sieve(Content content, std::size_t bytes) {
  if (!space.offers_sieves()) return {};
  std::unique_lock lock(mutex);
  if (credit < kBufferBytes || spent >= pacer.allowance()) return {};
  credit -= kBufferBytes;
  spent += kBufferBytes;
  lock.unlock();
  const Sieve sieve = space.take_sieve(content, bytes);
  refund(kBufferBytes - sieve.free_bytes);
  bytes_allocated.add(sieve.free_bytes);
  return sieve;
}

[[gnu::noinline]] dsm::AddressRange Heap::State::take_memory(Mutator& mutator, Content content, std::size_t least,
                                                             std::size_t most) {
  for (bool collected = false;; collected = true) {
    const std::size_t allowed = spend_credit(mutator, least, most);
    if (allowed == 0) return {};
    const dsm::AddressRange range =
        space.needs_own_pages(content, least) ? space.take_large(content, least) : space.take(content, least, allowed);
    if (range.size() < allowed) refund(allowed - range.size());
    bytes_allocated.add(range.size());
    if (range.begin != 0 || collected) return range;
    ask(mutator, 0);  // Within -Xmx, but the slice is too fragmented.
  }
}

std::size_t Heap::State::spend_credit(Mutator& mutator, std::size_t least, std::size_t most) {
  std::unique_lock lock(mutex);
  if (spent >= pacer.allowance()) await_collection(mutator, lock);
  if (credit < least) {
    lock.unlock();
    if (!ask(mutator, least)) return 0;
    lock.lock();
    promised -= least;
    credit += least;
  }
  const std::size_t allowed = std::min<std::uint64_t>(most, credit) & ~(kGranuleBytes - 1);
  credit -= allowed;
  spent += allowed;
  return allowed;
}

void Heap::State::await_collection(Mutator& mutator, std::unique_lock<std::mutex>& lock) {
  const std::uint64_t seen = collections;
  const std::uint64_t seen_of_cluster = cluster_collections;
  const bool is_first = !std::exchange(is_collection_wanted, true);
  const bool is_alone = pacer.next_scope() != Scope::cluster;
  if (is_first && is_alone) {
    is_node_collection_ordered = true;
    collector_needed.notify_one();
  }
  lock.unlock();
  if (is_first && !is_alone) post(kFirstNode, base::WireWriter().put(MessageKind::suggest).put(seen_of_cluster));
  mutator.blocked([&] {
    std::unique_lock waiting(mutex);
    collection_ended.wait(waiting, [&] { return collections != seen; });
  });
  lock.lock();
}

void Heap::State::refund(std::size_t bytes) {
  const std::lock_guard lock(mutex);
  credit += bytes;
  spent -= std::min<std::uint64_t>(spent, bytes);
}

[[gnu::noinline]] void Heap::State::retire_buffer(Mutator& mutator, Content content) {
  const AllocationBuffer buffer = std::exchange(mutator.buffers[raw(content)], {});
  mutator.handed_bytes_ -= buffer.limit - buffer.cursor;
  if (buffer.sieve.free_bytes != 0) refund(buffer.sieve.free_bytes);
  if (buffer.cursor == buffer.end) return;
  const Space::Bytes rest = buffer.limit == buffer.end ? Space::Bytes::zeroed : Space::Bytes::stale;
  space.give_back(content, {buffer.cursor, buffer.end}, rest);
  // A short rest is lost until the next collection.
  if (buffer.end - buffer.cursor >= kMaxBufferedBytes) refund(buffer.end - buffer.cursor);
}

void Heap::State::retire_buffers(Mutator& mutator) {
  for (std::size_t content = 0; content < kContentKinds; ++content)
    retire_buffer(mutator, static_cast<Content>(content));
}

}  // namespace cojvm::heap
