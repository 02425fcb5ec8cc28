#pragma once

#include "base/wire.hpp"
#include "hlrc/types.hpp"

namespace cojvm::hlrc {

/// `writer` changed `pages` in its interval `interval`, when `home` was their home.
struct WriteNotice {
  Interval interval;
  PageRun pages;
  NodeId writer;
  NodeId home;
};

/// The write notices that a node knows. Only the latest per writer and page matters, so its size stays within a
/// constant factor of the pages written.
class NoticeLog {
 public:
  explicit NoticeLog(unsigned nodes) : writers_(nodes) {}

  /// A writer's notices come in the order of its intervals.
  void add(const WriteNotice& notice);
  /// Writes the notices that a node at time `seen` lacks.
  void write_since(const VectorTime& seen, base::WireWriter& out) const;
  static std::vector<WriteNotice> read(const Geometry& geometry, base::WireReader& in);
  std::size_t size() const;

 private:
  struct Entry {
    Interval interval : 56;
    Interval home : 8;
    PageRun pages;
  };
  struct History {
    std::vector<Entry> entries;
    std::size_t compacted_size = 0;
  };

  static void drop_superseded(History& history);

  std::vector<History> writers_;
};

}  // namespace cojvm::hlrc
