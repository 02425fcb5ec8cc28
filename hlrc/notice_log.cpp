#include "hlrc/notice_log.hpp"

#include <map>

namespace cojvm::hlrc {
namespace {
constexpr std::size_t kSlackEntries = 64;
}

void NoticeLog::add(const WriteNotice& notice) {
  History& history = writers_[raw(notice.writer)];
  history.entries.push_back({notice.interval, raw(notice.home), notice.pages});
  if (history.entries.size() > 2 * history.compacted_size + kSlackEntries) drop_superseded(history);
}

void NoticeLog::drop_superseded(History& history) {
  std::map<PageId, PageId> later;  // Disjoint runs, from end to first page.
  std::vector<Entry> kept;
  std::ranges::reverse(history.entries);
  for (const Entry& entry : history.entries) {
    const auto keep = [&](PageId first, PageId end) {
      if (first < end) kept.push_back({entry.interval, entry.home, {first, raw(end) - raw(first)}});
    };
    PageId joined_first = entry.pages.first;
    PageId next = entry.pages.first;
    for (auto run = later.lower_bound(next); run != later.end() && run->second <= entry.pages.end();
         run = later.erase(run)) {
      keep(next, run->second);
      joined_first = std::min(joined_first, run->second);
      next = run->first;
    }
    keep(next, entry.pages.end());
    later.emplace(std::max(next, entry.pages.end()), joined_first);
  }
  history.entries.assign(kept.rbegin(), kept.rend());
  history.compacted_size = kept.size();
}

void NoticeLog::write_since(const VectorTime& seen, base::WireWriter& out) const {
  for (std::size_t writer = 0; writer < writers_.size(); ++writer) {
    const std::vector<Entry>& entries = writers_[writer].entries;
    const auto first = std::ranges::partition_point(
        entries, [&](const Entry& entry) { return entry.interval <= seen.entries()[writer]; });
    out.put_all(std::span<const Entry>(first, entries.end()));
  }
}

std::vector<WriteNotice> NoticeLog::read(const Geometry& geometry, base::WireReader& in) {
  std::vector<WriteNotice> notices;
  for (std::uint16_t writer = 0; writer < geometry.nodes; ++writer) {
    for (const Entry& entry : in.get_all<Entry>()) {
      COJVM_CHECK(std::uint64_t{raw(entry.pages.first)} + entry.pages.count <= geometry.page_count() &&
                      entry.home < geometry.nodes,
                  "a write notice lies outside the heap");
      notices.push_back({entry.interval, entry.pages, NodeId{writer}, static_cast<NodeId>(entry.home)});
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
