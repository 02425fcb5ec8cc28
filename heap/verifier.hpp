#pragma once

#include <optional>
#include <string>

#include "heap/space.hpp"

namespace cojvm::heap {

/// The first thing that was found wrong, if any.
using Flaw = std::optional<std::string>;

/// Checks a node's slice, while its threads are stopped and have given back their buffers. It shares no code with the
/// marker or the sweep.
class Verifier {
 public:
  explicit Verifier(const Space& space) : space_(space) {}

  /// Before marking: the side tables agree with each other, and no memory that is on offer holds an object.
  Flaw check_layout() const;
  /// After sweeping: the same, and all objects are marked.
  Flaw check_swept() const;
  /// Before a young collection: an old object refers to a young one only from a dirty card, or if that has escaped.
  /// `escaped` is asked last, since diffs keep arriving. Reads the heap.
  Flaw check_cards(Client& client, const std::function<std::vector<std::uintptr_t>()>& escaped) const;
  /// After marking: each marked object that can hold references fits its place, and refers only to marked objects and
  /// into other slices. Reads the heap.
  Flaw check_marks(Client& client, dsm::AddressRange heap) const;

 private:
  using ObjectCheck = std::function<Flaw(Object*, const Shape&)>;

  /// For those that can hold references.
  Flaw check_marked_objects(Client& client, const ObjectCheck& check) const;
  Flaw check_page(std::uintptr_t page) const;
  Flaw check_hole(Content content, dsm::AddressRange hole) const;
  Flaw check_sieve(Content content, const Sieve& sieve) const;
  Flaw check_object(Object* object, const Shape& shape, dsm::AddressRange heap) const;
  std::size_t count_starts(dsm::AddressRange range) const;

  const Space& space_;
};

}  // namespace cojvm::heap
