#include "heap/marker.hpp"

#include <algorithm>
#include <utility>

namespace cojvm::heap {
namespace {

constexpr std::size_t kEffortPerRoot = 32;
constexpr std::size_t kCardRangesAtOnce = 512;

}  // namespace

Marker::Marker(dsm::Messenger& node, Space& space, Team& team, Client* client, ReferenceStrength traced,
               Exchange* exchange)
    : node_(node), space_(space), team_(team), exchange_(exchange), heap_(node.heap_range()) {
  const bool has_peers = exchange != nullptr && node.node_count() > 1;
  for (unsigned member = 0; member < team.size(); ++member) {
    tracers_.emplace_back(space, client, has_peers ? heap_ : dsm::AddressRange{}).traced_strength = traced;
  }
}

void Marker::add_root(std::uintptr_t word) {
  root_effort_ += kEffortPerRoot;
  tracers_[0].add(space_.slice().contains(word) ? space_.find_object(word) : word);
}

[[gnu::no_sanitize_address]] void Marker::add_roots(std::span<const std::uintptr_t> words) {
  for (const std::uintptr_t word : words) {
    if (heap_.contains(word)) add_root(word);
  }
}

void Marker::add_dirty_cards(std::span<const dsm::AddressRange> cards) {
  for (const dsm::AddressRange range : cards) root_effort_ += range.size();
  std::atomic<std::size_t> taken = 0;
  const auto scan_cards = [&](Tracer& tracer) {
    for (std::size_t first = 0; (first = taken.fetch_add(kCardRangesAtOnce)) < cards.size();) {
      for (const dsm::AddressRange range : cards.subspan(first, std::min(kCardRangesAtOnce, cards.size() - first)))
        tracer.scan_marked_in(range);
    }
  };
  if (cards.size() <= kCardRangesAtOnce) return scan_cards(tracers_[0]);
  drain_together(scan_cards);
}

void Marker::drain_together(const std::function<void(Tracer&)>& first) {
  spare_work_.begin(team_.assemble());
  team_.run([&](unsigned member) {
    first(tracers_[member]);
    tracers_[member].drain(spare_work_);
  });
}

void Marker::trace() {
  for (;;) {
    // Waking the team costs more than a little marking.
    if (!tracers_[0].drain_a_little()) drain_together([](Tracer&) {});
    if (exchange_ == nullptr) return;
    std::vector<Exchange::Words> outgoing(node_.node_count());
    std::size_t count = 0;
    for (Tracer& tracer : tracers_) {
      for (const std::uintptr_t word : tracer.foreign) outgoing[raw(node_.owner_of(word))].push_back(word);
      count += std::exchange(tracer.foreign, {}).size();
    }
    const Exchange::Result result = exchange_->round(std::move(outgoing), count);
    if (result.sum == 0) return;
    for (const Exchange::Words& words : result.words) add_roots(words);
  }
}

// Two tracers may have scanned the same object.
std::vector<Object*> Marker::found(std::vector<Object*> Tracer::* list) {
  std::vector<Object*> all;
  for (const Tracer& tracer : tracers_) all.insert(all.end(), (tracer.*list).begin(), (tracer.*list).end());
  std::ranges::sort(all);
  all.erase(std::unique(all.begin(), all.end()), all.end());
  return all;
}

std::uintptr_t& Marker::referent_of(Object* reference) {
  return reference->at<std::uintptr_t>(tracers_[0].shape_of(reference).referent_offset);
}

std::vector<std::uint64_t> Marker::process_references() {
  std::vector<std::uint64_t> cleared;
  for (Object* reference : with_dead_referents(found(&Tracer::weak_and_final))) {
    if (const Shape& shape = tracers_[0].shape_of(reference); shape.strength == ReferenceStrength::final) {
      reference->at<Object*>(shape.next_offset) = reference;
      add_root(referent_of(reference));
    } else {
      referent_of(reference) = 0;
    }
    cleared.push_back(reinterpret_cast<std::uintptr_t>(reference));
  }
  // What a finalizer can reach stays whole until the next collection.
  for (Tracer& tracer : tracers_) tracer.traced_strength = ReferenceStrength::final;
  trace();
  for (Object* reference : with_dead_referents(found(&Tracer::phantoms))) {
    referent_of(reference) = 0;
    cleared.push_back(reinterpret_cast<std::uintptr_t>(reference));
  }
  return cleared;
}

std::vector<Object*> Marker::with_dead_referents(const std::vector<Object*>& references) {
  return with_dead(references, [&](Object* reference) { return referent_of(reference); });
}

std::vector<Object*> Marker::dead_among(const std::vector<Object*>& objects) {
  return with_dead(objects, [](Object* object) { return reinterpret_cast<std::uintptr_t>(object); });
}

std::vector<Object*> Marker::with_dead(const std::vector<Object*>& objects,
                                       const std::function<std::uintptr_t(Object*)>& subject_of) {
  const auto owner_of_subject = [&](Object* object) { return raw(node_.owner_of(subject_of(object))); };
  std::vector<Exchange::Words> questions(node_.node_count());
  for (Object* object : objects) questions[owner_of_subject(object)].push_back(subject_of(object));
  Exchange::Result asked = exchange_->round(std::move(questions), objects.size());
  if (asked.sum == 0) return {};

  for (Exchange::Words& words : asked.words) {
    for (std::uint64_t& word : words)
      word = space_.slice().contains(word) && space_.granule_at(word) == Granule::marked_object;
  }
  const std::vector<Exchange::Words> is_live = exchange_->round(std::move(asked.words), 0).words;
  std::vector<std::size_t> next_answer(is_live.size());
  std::vector<Object*> dead;
  for (Object* object : objects) {
    const std::size_t owner = owner_of_subject(object);
    if (is_live[owner].at(next_answer[owner]++) == 0) dead.push_back(object);
  }
  return dead;
}

}  // namespace cojvm::heap
