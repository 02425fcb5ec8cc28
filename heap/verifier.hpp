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

  /// Before marking and after sweeping: the side tables agree with each other, nothing is marked, and no memory that is
  /// on offer holds an object.
  Flaw check_layout() const;
  /// After marking: each marked object that can hold references fits its place, and refers only to marked objects and
  /// into other slices. Reads the heap.
  Flaw check_marks(Client& client, dsm::AddressRange heap) const;

 private:
  Flaw check_page(std::uintptr_t page) const;
  Flaw check_hole(Content content, dsm::AddressRange hole) const;
  Flaw check_sieve(Content content, const Sieve& sieve) const;
  Flaw check_object(Object* object, const Shape& shape, dsm::AddressRange heap) const;
  std::size_t count_starts(dsm::AddressRange range) const;

  const Space& space_;
};

}  // namespace cojvm::heap
