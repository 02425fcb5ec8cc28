#pragma once

#include <cstddef>
#include <cstdint>

#include "base/ids.hpp"
#include "hlrc/types.hpp"

namespace cojvm::dsm {

/// The heap's address on every node.
inline constexpr std::uintptr_t kHeapBase = 0x2000'0000'0000;
/// The unit of coherence.
inline constexpr std::size_t kPageBytes = 4096;

struct AddressRange {
  std::uintptr_t begin = 0;
  std::uintptr_t end = 0;

  std::size_t size() const { return end - begin; }
  bool contains(std::uintptr_t address) const { return address - begin < size(); }
};

inline hlrc::PageId page_of(std::uintptr_t address) {
  return static_cast<hlrc::PageId>((address - kHeapBase) / kPageBytes);
}

/// For a range of whole pages.
inline hlrc::PageRun pages_of(AddressRange range) {
  return {page_of(range.begin), static_cast<std::uint32_t>(range.size() / kPageBytes)};
}

inline AddressRange range_of(hlrc::PageRun run) {
  return {kHeapBase + raw(run.first) * kPageBytes, kHeapBase + raw(run.end()) * kPageBytes};
}

/// Which node this is, and how the nodes divide the heap.
class Position {
 public:
  Position(const hlrc::Geometry& geometry, NodeId self)
      : self_(self), nodes_(geometry.nodes), slice_bytes_(geometry.pages_per_slice * kPageBytes) {}

  NodeId self() const { return self_; }
  unsigned node_count() const { return nodes_; }

  /// The whole heap, and the part of it from which this node allocates. Slices are equal, and a power of two in size.
  AddressRange heap_range() const { return {kHeapBase, slice_start(nodes_)}; }
  AddressRange own_slice() const { return {slice_start(raw(self_)), slice_start(raw(self_) + 1)}; }
  NodeId owner_of(std::uintptr_t address) const { return static_cast<NodeId>((address - kHeapBase) / slice_bytes_); }

 private:
  std::uintptr_t slice_start(unsigned node) const { return kHeapBase + node * slice_bytes_; }

  NodeId self_;
  unsigned nodes_;
  std::size_t slice_bytes_;
};

}  // namespace cojvm::dsm
