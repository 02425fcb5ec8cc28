#pragma once

#include "dsm/node.hpp"
#include "hlrc/types.hpp"

namespace cojvm::dsm {

/// The heap's memory. With several nodes it is a memfd mapped twice: at kHeapBase under the protocol's protection, and
/// elsewhere always writable. A single node uses anonymous memory, which can have huge pages.
class AddressSpace {
 public:
  AddressSpace(unsigned nodes, NodeId self, std::uint64_t max_heap_bytes);
  ~AddressSpace();
  AddressSpace(const AddressSpace&) = delete;
  AddressSpace& operator=(const AddressSpace&) = delete;

  const hlrc::Geometry& geometry() const { return geometry_; }
  AddressRange whole() const { return range_of({hlrc::PageId{0}, geometry_.page_count()}); }
  AddressRange slice_of(NodeId node) const {
    return range_of({geometry_.first_page_of(node), geometry_.pages_per_slice});
  }

  static hlrc::PageId page_of(std::uintptr_t address) {
    return static_cast<hlrc::PageId>((address - kHeapBase) / kPageBytes);
  }
  static hlrc::PageRun pages_of(AddressRange range) {
    return {page_of(range.begin), static_cast<std::uint32_t>(range.size() / kPageBytes)};
  }
  static AddressRange range_of(hlrc::PageRun run) {
    return {kHeapBase + raw(run.first) * kPageBytes, kHeapBase + raw(run.end()) * kPageBytes};
  }

  std::uint8_t* writable(hlrc::PageId page) const { return writable_view_ + raw(page) * kPageBytes; }
  static void protect(hlrc::PageRun run, hlrc::Protection protection);
  bool is_untouched(hlrc::PageId page) const;
  void drop(hlrc::PageRun run) const;

 private:
  hlrc::Geometry geometry_;
  int file_ = -1;
  std::uint8_t* writable_view_ = nullptr;
};

}  // namespace cojvm::dsm
