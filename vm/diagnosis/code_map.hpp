#pragma once

// From a place in machine code back to the source. Compiled code keeps no Frame between calls, so this is the only way
// to tell which of its heap accesses faulted.

#include "vm/runtime/stack_walk.hpp"

namespace cojvm::vm {

/// Instructions from `address` up to the next entry's belong to `site`, which may be null.
struct CodeMapEntry {
  std::uintptr_t address;
  const CodeSite* site;
};

/// For one piece of compiled code, in order. The last entry is its end, and has no site.
void add_to_code_map(std::span<const CodeMapEntry> entries);
void remove_from_code_map(const void* start, std::size_t bytes);

/// Where the calling thread is: the innermost method that is not the JDK's, or else the innermost. It touches no heap
/// and reaches no safepoint, so the fault handler may call it. Zero if the thread runs no Java method.
PackedLocation current_source_location();

}  // namespace cojvm::vm
