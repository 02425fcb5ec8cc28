#pragma once

#include "base/wire.hpp"
#include "hlrc/types.hpp"

// A diff lists the slots in which a page differs from its twin. For each group of 64 slots that has a change:
//
//     | group number: 2 bytes | mask of changed slots: 8 bytes | their values, packed |
//
// and then an end mark in the place of a group number.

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

/// Writes `id` and the diff, or nothing if the page equals its twin.
DiffSummary write_diff(const Geometry& geometry, PageId id, PageKind kind, const std::uint8_t* page,
                       const std::uint8_t* twin, base::WireWriter& out);

/// Stores whole slots and touches no others, so threads may use the page meanwhile. Values that may be references go
/// to `deferred` instead.
void apply_diff(const Geometry& geometry, PageId id, PageKind kind, std::uint8_t* page, base::WireReader& in,
                std::vector<ReferenceStore>& deferred);

/// Empty diffs claim the pages for their sender. See HomePolicy.
void write_empty_diffs(PageRun pages, base::WireWriter& out);
/// After the page's id, like `apply_diff`. False, having read nothing, if the diff is not empty.
bool skip_empty_diff(base::WireReader& in);

}  // namespace cojvm::hlrc
