#pragma once

#include <functional>

#include "base/wire.hpp"
#include "hlrc/types.hpp"

// A diff lists the slots in which a page differs from its twin. For each group of 64 slots that has a change:
//
//     | group number: 2 bytes | mask of changed slots: 8 bytes | their values, packed |
//
// and then an end mark in the place of a group number.
//
// In a page of references a slot may be split between two variables, and only the home knows which are. So there the
// mask is followed by two more, of the slots in which only the low half has changed, and only the high. The home stores
// just that half of a split slot. Any other it stores whole, so that no race tears a long or a reference.

namespace cojvm::hlrc {

struct DiffSummary {
  bool changed = false;
  bool carries_references = false;
};

/// A store that `apply_diff` has left to its caller.
struct ReferenceStore {
  PageId page;
  std::uint64_t* slot;
  std::uint64_t value;
};

/// Host::split_slots, for one page.
using SplitSlots = std::function<std::uint64_t(unsigned first_slot, std::uint64_t slots)>;

/// Writes `id` and the diff, or nothing if the page equals its twin.
DiffSummary write_diff(const Geometry& geometry, PageId id, PageKind kind, const std::uint8_t* page,
                       const std::uint8_t* twin, base::WireWriter& out);

/// Stores whole variables and touches no others, so threads may use the page meanwhile. Values that may be references
/// go to `deferred` instead.
void apply_diff(const Geometry& geometry, PageId id, PageKind kind, std::uint8_t* page, base::WireReader& in,
                const SplitSlots& split_slots, std::vector<ReferenceStore>& deferred);

/// Empty diffs claim the pages for their sender. See HomePolicy.
void write_empty_diffs(PageRun pages, base::WireWriter& out);
/// After the page's id, like `apply_diff`. False, having read nothing, if the diff is not empty.
bool skip_empty_diff(base::WireReader& in);

}  // namespace cojvm::hlrc
