#pragma once

#include "heap/exchange.hpp"
#include "heap/messages.hpp"
#include "heap/space.hpp"

namespace cojvm::heap {

/// One node's part in finding the live objects. Each node marks its own slice, and sends references into other slices
/// to their owners. Every node calls `trace` and `process_references` together.
class Marker {
 public:
  Marker(dsm::Node& node, Space& space, Exchange& exchange, Client* client, SoftReferences soft_references);

  /// Any word will do: it keeps alive the object that it points into, if there is one.
  void add_root(std::uintptr_t word);
  void add_roots(std::span<const std::uintptr_t> stack);
  /// Marks all that the roots reach, on every node.
  void trace();
  /// Returns the References of this slice that it cleared, or whose finalizers are due.
  std::vector<std::uint64_t> process_references();

 private:
  void follow(std::uintptr_t reference);
  void send_to_owner(std::uintptr_t word);
  void drain();
  void scan(Object* object);
  void scan_referent(Object* reference, const Shape& shape);
  const Shape& shape_of(const Object* object);
  std::uintptr_t& referent_of(Object* reference);
  /// Collective.
  std::vector<Object*> with_dead_referents(const std::vector<Object*>& references);

  dsm::Node& node_;
  Space& space_;
  Exchange& exchange_;
  Client* client_;
  dsm::AddressRange heap_;
  dsm::AddressRange slice_;
  /// Referents of References weaker than this are not traced.
  ReferenceStrength traced_strength_;
  std::vector<const Shape*> shapes_;
  std::vector<Object*> to_scan_;
  std::vector<Exchange::Words> outgoing_;
  std::size_t outgoing_count_ = 0;
  std::vector<std::uintptr_t> recently_sent_;
  std::vector<Object*> weak_and_final_;
  std::vector<Object*> phantoms_;
};

}  // namespace cojvm::heap
