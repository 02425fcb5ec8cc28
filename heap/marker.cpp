#include "heap/marker.hpp"

#include <utility>

namespace cojvm::heap {
namespace {

constexpr std::size_t kRecentlySent = 4096;
constexpr std::size_t kPrefetchDepth = 8;

}  // namespace

Marker::Marker(dsm::Node& node, Space& space, Exchange& exchange, Client* client, SoftReferences soft_references)
    : node_(node),
      space_(space),
      exchange_(exchange),
      client_(client),
      heap_(node.heap_range()),
      slice_(node.own_slice()),
      traced_strength_(soft_references == SoftReferences::keep ? ReferenceStrength::soft : ReferenceStrength::none),
      outgoing_(node.node_count()),
      recently_sent_(node.node_count() > 1 ? kRecentlySent : 0) {}

inline void Marker::follow(std::uintptr_t reference) {
  if (!slice_.contains(reference)) {
    if (heap_.contains(reference)) send_to_owner(reference);
    return;
  }
  Granule& granule = space_.granule_at(reference);
  if (granule == Granule::marked_object) return;
  COJVM_CHECK(granule == Granule::object, "the heap refers to {:#x}, where no object starts", reference);
  granule = Granule::marked_object;
  if (space_.content_at(reference) == Content::references) to_scan_.push_back(reinterpret_cast<Object*>(reference));
}

void Marker::add_root(std::uintptr_t word) { follow(slice_.contains(word) ? space_.find_object(word) : word); }

[[gnu::no_sanitize_address]] void Marker::add_roots(std::span<const std::uintptr_t> stack) {
  for (const std::uintptr_t word : stack) {
    if (heap_.contains(word)) add_root(word);
  }
}

void Marker::send_to_owner(std::uintptr_t word) {
  if (std::exchange(recently_sent_[word / kGranuleBytes % kRecentlySent], word) == word) return;
  outgoing_[raw(node_.owner_of(word))].push_back(word);
  ++outgoing_count_;
}

void Marker::trace() {
  for (;;) {
    drain();
    const Exchange::Result result = exchange_.round(
        std::exchange(outgoing_, std::vector<Exchange::Words>(outgoing_.size())), std::exchange(outgoing_count_, 0));
    if (result.sum == 0) return;
    for (const Exchange::Words& words : result.words) add_roots(words);
  }
}

// Objects pass through a short queue, in which their cache misses overlap.
void Marker::drain() {
  std::array<Object*, kPrefetchDepth> queue;
  for (std::size_t head = 0, tail = 0; head != tail || !to_scan_.empty();) {
    for (; tail - head < kPrefetchDepth && !to_scan_.empty(); to_scan_.pop_back()) {
      __builtin_prefetch(to_scan_.back());
      queue[tail++ % kPrefetchDepth] = to_scan_.back();
    }
    scan(queue[head++ % kPrefetchDepth]);
  }
}

inline const Shape& Marker::shape_of(const Object* object) {
  const std::uint32_t id = raw(object->class_id);
  if (id >= shapes_.size() || shapes_[id] == nullptr) [[unlikely]] {
    COJVM_CHECK(id != 0 && id < kMaxClassIds, "the object at {} has class id {}", static_cast<const void*>(object), id);
    shapes_.resize(std::max<std::size_t>(shapes_.size(), id + 1));
    shapes_[id] = &client_->shape_of(object->class_id);
  }
  return *shapes_[id];
}

inline void Marker::scan(Object* object) {
  const Shape& shape = shape_of(object);
  for (const std::uint32_t offset : shape.reference_offsets) follow(object->at<std::uintptr_t>(offset));
  const std::uintptr_t* slots = &object->at<std::uintptr_t>(shape.is_array ? kHeaderBytes : shape.instance_bytes);
  for (const std::uintptr_t reference : std::span(slots, object->length)) follow(reference);
  if (shape.strength != ReferenceStrength::none) scan_referent(object, shape);
}

void Marker::scan_referent(Object* reference, const Shape& shape) {
  const std::uintptr_t referent = referent_of(reference);
  if (referent == 0) return;
  const bool awaits_finalizer =
      shape.strength == ReferenceStrength::final && reference->at<Object*>(shape.next_offset) != nullptr;
  if (shape.strength <= traced_strength_ || awaits_finalizer) return follow(referent);
  (shape.strength == ReferenceStrength::phantom ? phantoms_ : weak_and_final_).push_back(reference);
}

std::uintptr_t& Marker::referent_of(Object* reference) {
  return reference->at<std::uintptr_t>(shape_of(reference).referent_offset);
}

std::vector<std::uint64_t> Marker::process_references() {
  std::vector<std::uint64_t> cleared;
  for (Object* reference : with_dead_referents(weak_and_final_)) {
    if (const Shape& shape = shape_of(reference); shape.strength == ReferenceStrength::final) {
      reference->at<Object*>(shape.next_offset) = reference;
      follow(referent_of(reference));
    } else {
      referent_of(reference) = 0;
    }
    cleared.push_back(reinterpret_cast<std::uintptr_t>(reference));
  }
  // What a finalizer can reach stays whole until the next collection.
  traced_strength_ = ReferenceStrength::final;
  trace();
  for (Object* reference : with_dead_referents(phantoms_)) {
    referent_of(reference) = 0;
    cleared.push_back(reinterpret_cast<std::uintptr_t>(reference));
  }
  return cleared;
}

std::vector<Object*> Marker::with_dead_referents(const std::vector<Object*>& references) {
  const auto owner_of_referent = [&](Object* reference) { return raw(node_.owner_of(referent_of(reference))); };
  std::vector<Exchange::Words> questions(node_.node_count());
  for (Object* reference : references) questions[owner_of_referent(reference)].push_back(referent_of(reference));
  Exchange::Result asked = exchange_.round(std::move(questions), references.size());
  if (asked.sum == 0) return {};

  for (Exchange::Words& words : asked.words) {
    for (std::uint64_t& word : words) word = slice_.contains(word) && space_.granule_at(word) == Granule::marked_object;
  }
  const std::vector<Exchange::Words> is_live = exchange_.round(std::move(asked.words), 0).words;
  std::vector<std::size_t> next_answer(is_live.size());
  std::vector<Object*> dead;
  for (Object* reference : references) {
    const std::size_t owner = owner_of_referent(reference);
    if (is_live[owner].at(next_answer[owner]++) == 0) dead.push_back(reference);
  }
  return dead;
}

}  // namespace cojvm::heap
