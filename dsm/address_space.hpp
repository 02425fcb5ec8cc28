#pragma once

#include <optional>

#include "base/options.hpp"
#include "dsm/huge_copies.hpp"
#include "dsm/huge_pages.hpp"

namespace cojvm::dsm {

/// The heap's memory, at kHeapBase. With several nodes the protocol must write pages that Java threads may not touch.
///
/// Where the processor has protection keys, they carry the protection, and a thread lifts it for itself alone. The heap
/// is then anonymous memory, as on a single node: it can have huge pages, and each page is mapped and counted once.
/// Elsewhere it is a memfd, mapped a second time without protection.
class AddressSpace {
 public:
  /// `reservable_bytes` must be the same on all nodes.
  AddressSpace(const base::Options& options, NodeId self, std::uint64_t reservable_bytes);
  ~AddressSpace();
  AddressSpace(const AddressSpace&) = delete;
  AddressSpace& operator=(const AddressSpace&) = delete;

  const hlrc::Geometry& geometry() const { return geometry_; }
  AddressRange whole() const { return range_of({hlrc::PageId{0}, geometry_.page_count()}); }
  AddressRange slice_of(NodeId node) const {
    return range_of({geometry_.first_page_of(node), geometry_.pages_per_slice});
  }

  /// For the calling thread. A signal handler starts without even the ordinary rights.
  void set_privileged(bool privileged) const;
  /// For a privileged thread.
  std::uint8_t* writable(hlrc::PageId page) const { return writable_view_ + raw(page) * kPageBytes; }
  /// The same for the protocol, which is about to use the page.
  std::uint8_t* reach(hlrc::PageId page) {
    if (huge_pages_) huge_pages_->on_copied(page);
    if (huge_copies_) huge_copies_->on_copied(page);
    return writable(page);
  }
  /// For pages of the own slice that are put to use.
  void prepare(hlrc::PageRun run) {
    if (huge_pages_) huge_pages_->on_allocated(run);
  }
  void protect(hlrc::PageRun run, hlrc::Protection protection) const;
  bool is_untouched(hlrc::PageId page) const;
  void drop(hlrc::PageRun run);
  /// The contents stay, and each page is mapped again when it is next touched there.
  void unmap_second_view() const;

 private:
  hlrc::Geometry geometry_;
  struct Keys {
    int no_access;
    int read_only;
  };
  static std::optional<Keys> allocate_keys();

  std::optional<Keys> keys_;
  int file_ = -1;
  std::uint8_t* writable_view_ = nullptr;
  std::optional<HugePages> huge_pages_;
  std::optional<HugeCopies> huge_copies_;
};

}  // namespace cojvm::dsm
