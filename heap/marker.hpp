#pragma once

#include "heap/exchange.hpp"
#include "heap/team.hpp"
#include "heap/tracer.hpp"

namespace cojvm::heap {

/// One node's part in finding the live objects. Each node marks its own slice, and sends references into other slices
/// to their owners. Every node calls `trace`, `process_references` and `dead_among` together.
class Marker {
 public:
  /// Referents of References weaker than `traced` are not traced. Without `exchange` the node marks by itself, and
  /// ignores other slices.
  Marker(dsm::Messenger& node, Space& space, Team& team, Client* client, ReferenceStrength traced, Exchange* exchange);

  /// Any word will do: it keeps alive the object that it points into, if there is one.
  void add_root(std::uintptr_t word);
  void add_root(Object* object) { add_root(reinterpret_cast<std::uintptr_t>(object)); }
  void add_roots(std::span<const std::uintptr_t> words);
  /// Makes roots of what the old objects on these cards refer to.
  void add_dirty_cards(std::span<const dsm::AddressRange> cards);
  /// Marks all that the roots reach.
  void trace();
  /// Returns the References of this slice that it cleared, or whose finalizers are due.
  std::vector<std::uint64_t> process_references();
  /// Those of the objects, in any slices, that are not marked.
  std::vector<Object*> dead_among(const std::vector<Object*>& objects);
  /// The effort that went into roots and cards, as the bytes of objects that would take as long to mark.
  std::uint64_t root_effort() const { return root_effort_; }

 private:
  /// Each member of the team does `first` before.
  void drain_together(const std::function<void(Tracer&)>& first);
  std::vector<Object*> found(std::vector<Object*> Tracer::* list);
  std::uintptr_t& referent_of(Object* reference);
  /// These two are collective.
  std::vector<Object*> with_dead_referents(const std::vector<Object*>& references);
  /// The objects for which what `subject_of` gives is not marked.
  std::vector<Object*> with_dead(const std::vector<Object*>& objects,
                                 const std::function<std::uintptr_t(Object*)>& subject_of);

  dsm::Messenger& node_;
  Space& space_;
  Team& team_;
  Exchange* exchange_;
  dsm::AddressRange heap_;
  std::uint64_t root_effort_ = 0;
  SpareWork spare_work_;
  std::deque<Tracer> tracers_;
};

}  // namespace cojvm::heap
