#include "hlrc/notice_log.hpp"

#include <unordered_set>

namespace cojvm::hlrc {
namespace {
constexpr std::size_t kSlackEntries = 64;
}

void NoticeLog::add(const WriteNotice& notice) {
  History& history = writers_[raw(notice.writer)];
  history.entries.push_back({notice.interval, notice.pages});
  if (history.entries.size() > 2 * history.compacted_size + kSlackEntries) drop_superseded(history);
}

void NoticeLog::drop_superseded(History& history) {
  std::unordered_set<PageId> later;
  std::vector<Entry> kept;
  std::ranges::reverse(history.entries);
  for (const Entry& entry : history.entries) {
    bool extends = false;
    for (PageId page = entry.pages.first; page < entry.pages.end(); ++page) {
      const bool latest = later.insert(page).second;
      if (latest && !extends) kept.push_back({entry.interval, {page, 0}});
      if (latest) ++kept.back().pages.count;
      extends = latest;
    }
  }
  history.entries.assign(kept.rbegin(), kept.rend());
  // Counted in pages, so that the cost of the next pass is spread over as many additions.
  history.compacted_size = later.size();
}

void NoticeLog::write_since(const VectorTime& seen, base::WireWriter& out) const {
  for (std::size_t writer = 0; writer < writers_.size(); ++writer) {
    const std::vector<Entry>& entries = writers_[writer].entries;
    const auto first = std::ranges::upper_bound(entries, seen.entries()[writer], {}, &Entry::interval);
    out.put_all(std::span<const Entry>(first, entries.end()));
  }
}

std::vector<WriteNotice> NoticeLog::read(const Geometry& geometry, base::WireReader& in) {
  std::vector<WriteNotice> notices;
  for (std::uint16_t writer = 0; writer < geometry.nodes; ++writer) {
    for (const Entry& entry : in.get_all<Entry>()) {
      COJVM_CHECK(std::uint64_t{raw(entry.pages.first)} + entry.pages.count <= geometry.page_count(),
                  "a write notice lies outside the heap");
      notices.push_back({entry.interval, entry.pages, NodeId{writer}});
    }
  }
  return notices;
}

std::size_t NoticeLog::size() const {
  std::size_t total = 0;
  for (const History& history : writers_) total += history.entries.size();
  return total;
}

}  // namespace cojvm::hlrc
