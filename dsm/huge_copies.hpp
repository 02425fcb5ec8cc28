#pragma once

#include "base/sparse_array.hpp"
#include "dsm/addresses.hpp"

namespace cojvm::dsm {

/// Gives huge pages to the parts of other nodes' slices that are copied in bulk, where the heap is anonymous memory.
/// Elsewhere a few copies would each cost the clearing of 2 MiB, and the node would mirror its peers' young objects.
class HugeCopies {
 public:
  /// The whole heap must refuse huge pages, but for the own slice.
  HugeCopies(AddressRange heap, AddressRange own_slice);

  /// For a page that a privileged thread is about to use, under the protocol lock.
  void on_copied(hlrc::PageId page);

 private:
  bool is_dense(std::size_t index) const;

  AddressRange heap_;
  AddressRange own_slice_;
  /// By huge page: a bit for each of its 64 parts that has been in use.
  base::SparseArray<std::uint64_t> touches_;
};

}  // namespace cojvm::dsm
