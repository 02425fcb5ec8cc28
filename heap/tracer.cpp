#include "heap/tracer.hpp"

#include <utility>

namespace cojvm::heap {
namespace {

constexpr std::size_t kRecentlyReported = 4096;
constexpr std::size_t kPrefetchDepth = 8;
constexpr std::size_t kScansBetweenLooks = 512;
constexpr std::size_t kFewScans = 4096;

}  // namespace

void SpareWork::begin(unsigned tracers) {
  tracers_ = tracers;
  idle_ = 0;
  is_wanted_ = false;
}

void SpareWork::put(std::vector<Object*> objects) {
  const std::lock_guard lock(mutex_);
  packets_.push_back(std::move(objects));
  is_wanted_ = idle_ > packets_.size();
  changed_.notify_one();
}

std::vector<Object*> SpareWork::take() {
  std::unique_lock lock(mutex_);
  is_wanted_ = ++idle_ > packets_.size();
  changed_.wait(lock, [&] { return !packets_.empty() || idle_ == tracers_; });
  if (packets_.empty()) {
    changed_.notify_all();
    return {};
  }
  --idle_;
  std::vector<Object*> packet = std::move(packets_.back());
  packets_.pop_back();
  return packet;
}

Tracer::Tracer(Space& space, Client* client, dsm::AddressRange reported)
    : space_(space),
      client_(client),
      slice_(space.slice()),
      reported_(reported),
      recently_reported_(reported.size() != 0 ? kRecentlyReported : 0) {}

[[gnu::always_inline]] inline void Tracer::follow(std::uintptr_t reference) {
  if (!slice_.contains(reference)) {
    if (reported_.contains(reference)) report(reference);
    return;
  }
  Granule& granule = space_.granule_at(reference);
  const Granule seen = std::atomic_ref(granule).load(std::memory_order_relaxed);
  if (seen == Granule::marked_object) return;
  COJVM_CHECK(seen == Granule::object, "the heap refers to {:#x}, where no object starts", +reference);
  std::atomic_ref(granule).store(Granule::marked_object, std::memory_order_relaxed);
  if (space_.content_at(reference) == Content::references) to_scan_.push_back(reinterpret_cast<Object*>(reference));
}

void Tracer::add(std::uintptr_t reference) { follow(reference); }

void Tracer::report(std::uintptr_t reference) {
  std::uintptr_t& recent = recently_reported_[reference / kGranuleBytes % kRecentlyReported];
  if (std::exchange(recent, reference) != reference) foreign.push_back(reference);
}

bool Tracer::drain_a_little() {
  scan_some(kFewScans);
  return to_scan_.empty();
}

// The older half of the stack is nearer the roots, and so leads to more.
void Tracer::drain(SpareWork& spare) {
  do {
    while (!to_scan_.empty()) {
      if (spare.is_wanted() && to_scan_.size() > 1) {
        const auto middle = to_scan_.begin() + std::ssize(to_scan_) / 2;
        spare.put({to_scan_.begin(), middle});
        to_scan_.erase(to_scan_.begin(), middle);
      }
      scan_some(kScansBetweenLooks);
    }
    to_scan_ = spare.take();
  } while (!to_scan_.empty());
}

const Shape& Tracer::shape_of(const Object* object) {
  const std::uint32_t id = raw(object->class_id);
  if (id >= shapes_.size() || shapes_[id] == nullptr) [[unlikely]]
    learn_shape(object);
  return *shapes_[id];
}

[[gnu::noinline]] void Tracer::learn_shape(const Object* object) {
  const std::uint32_t id = raw(object->class_id);
  COJVM_CHECK(id != 0 && id < kMaxClassIds, "the object at {} has class id {}", static_cast<const void*>(object), id);
  shapes_.resize(std::max<std::size_t>(shapes_.size(), id + 1));
  shapes_[id] = &client_->shape_of(object->class_id);
  add(reinterpret_cast<std::uintptr_t>(shapes_[id]->anchor));  // Once for all instances.
}

[[gnu::always_inline]] inline void Tracer::scan_fields(Object* object, const Shape& shape) {
  for (const std::uint32_t offset : shape.reference_offsets) follow(object->at<std::uintptr_t>(offset));
  if (shape.strength != ReferenceStrength::none) scan_referent(object, shape);
}

[[gnu::always_inline]] inline void Tracer::scan(Object* object) {
  const Shape& shape = shape_of(object);
  scan_fields(object, shape);
  const std::uintptr_t* slots = &object->at<std::uintptr_t>(shape.trailing_offset());
  for (const std::uintptr_t reference : std::span(slots, shape.trailing_count(object))) follow(reference);
}

void Tracer::scan_within(std::uintptr_t object, dsm::AddressRange range) {
  auto* header = reinterpret_cast<Object*>(object);
  const Shape& shape = shape_of(header);
  scan_fields(header, shape);
  const std::uintptr_t first = object + shape.trailing_offset();
  const std::uintptr_t end = std::min(range.end, first + std::size_t{kSlotBytes} * shape.trailing_count(header));
  for (std::uintptr_t slot = std::max(range.begin, first); slot < end; slot += kSlotBytes)
    follow(*reinterpret_cast<const std::uintptr_t*>(slot));
}

void Tracer::scan_marked_in(dsm::AddressRange range) {
  const auto is_marked = [&](std::uintptr_t address) {
    return std::atomic_ref(space_.granule_at(address)).load(std::memory_order_relaxed) == Granule::marked_object;
  };
  // A large object is the first of all its pages, though it starts inside one.
  const std::uintptr_t first = space_.find_object(range.begin);
  if (first != 0 && is_marked(first)) scan_within(first, range);
  const std::uintptr_t after = std::max(range.begin, first - first % kGranuleBytes) + kGranuleBytes;
  for (std::uintptr_t address = after; address < range.end; address += kGranuleBytes) {
    if (is_marked(address)) scan_within(address, range);
  }
}

// Objects pass through a short queue, in which their cache misses overlap.
void Tracer::scan_some(std::size_t most) {
  std::array<Object*, kPrefetchDepth> queue;
  for (std::size_t head = 0, tail = 0;;) {
    for (; tail - head < kPrefetchDepth && tail < most && !to_scan_.empty(); to_scan_.pop_back()) {
      __builtin_prefetch(to_scan_.back());
      queue[tail++ % kPrefetchDepth] = to_scan_.back();
    }
    if (head == tail) return;
    scan(queue[head++ % kPrefetchDepth]);
  }
}

void Tracer::scan_referent(Object* reference, const Shape& shape) {
  const auto referent = reference->at<std::uintptr_t>(shape.referent_offset);
  if (referent == 0) return;
  const bool awaits_finalizer =
      shape.strength == ReferenceStrength::final && reference->at<Object*>(shape.next_offset) != nullptr;
  if (shape.strength <= traced_strength || awaits_finalizer) return add(referent);
  (shape.strength == ReferenceStrength::phantom ? phantoms : weak_and_final).push_back(reference);
}

}  // namespace cojvm::heap
