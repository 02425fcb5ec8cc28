#pragma once

#include "base/sparse_array.hpp"
#include "dsm/addresses.hpp"

namespace cojvm::dsm {

/// Gives huge pages to the busy parts of a memfd. The kernel seldom does that by itself, and the first touch of a small
/// page there costs ten times its share of a huge one. From Linux 6.1 on it does it on request. Any thread may call.
class HugePages {
 public:
  static constexpr std::size_t kBytes = std::size_t{2} << 20;

  /// `view` is a writable mapping of the whole file, aligned to kBytes.
  HugePages(std::uint8_t* view, std::size_t bytes) : view_(view), touches_(bytes / kBytes) {}

  /// For pages that are about to be filled.
  void on_allocated(hlrc::PageRun run);
  /// For a page that is about to be copied. A few such are not worth the memory around them.
  void on_copied(hlrc::PageId page);
  void on_dropped(hlrc::PageRun run);

 private:
  void join(std::size_t index) const;

  std::uint8_t* view_;
  /// By huge page: a bit for each of its 64 parts that has been in use. All are set once it has been asked for.
  base::SparseArray<std::uint64_t> touches_;
};

}  // namespace cojvm::dsm
