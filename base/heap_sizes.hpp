#pragma once

// How -Xmx and the heap's address space follow from each other. Each node allocates from a slice of that space.
// `reservable` is the address space that the system allows a node.

#include <cstdint>

namespace cojvm::base {

/// Beyond this, page numbers would not fit their type.
std::uint64_t largest_heap_bytes(unsigned nodes);

/// A quarter of the memory, as in java, or what fits.
std::uint64_t default_heap_bytes(unsigned nodes, std::uint64_t memory, std::uint64_t reservable);

/// A power of two. It may not fit if the user has chosen the heap's size.
std::uint64_t slice_bytes(unsigned nodes, std::uint64_t heap_bytes, std::uint64_t reservable);

}  // namespace cojvm::base
