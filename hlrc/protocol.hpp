#pragma once

#include <deque>
#include <limits>
#include <memory>
#include <utility>

#include "hlrc/diff.hpp"
#include "hlrc/host.hpp"
#include "hlrc/notice_log.hpp"
#include "hlrc/page_table.hpp"

// Home-based lazy release consistency for one node with many threads. Two rules carry it:
//
// 1. A message waits, with those behind it, until its receiver has applied the diffs that its sender knew to be on
//    their way there. Those were sent earlier, so the oldest message never waits. A home page is therefore never
//    behind the notices that its node knows.
// 2. A value that may be a reference never becomes visible on a node ahead of the notices for all that its writer did
//    before. Pages and diffs that hold such values travel with those notices.

namespace cojvm::hlrc {

struct Limits {
  /// Changes of protection between neighbouring pages.
  std::size_t boundaries = 30'000;
  std::size_t cached_pages = std::numeric_limits<std::size_t>::max();
  std::size_t twins = 2048;
  std::uint8_t run_pages = 32;
};

enum class Fault : std::uint8_t {
  /// Try the access again.
  resolved,
  /// Wait while `is_fetching`, then try again.
  fetching,
};

/// Calls must not overlap; the application's loads and stores may go on during them.
class Protocol {
 public:
  Protocol(const Geometry& geometry, const Limits& limits, NodeId self, Host& host);

  /// A fault on a readable page counts as a write. If it was a late read, the twin goes unused.
  Fault on_fault(PageId page);
  bool is_fetching(PageId page) const { return pages_[page].fetching; }
  Protection protection(PageId page) const { return pages_.protection(page); }

  /// With `synchronizing`, a release here and an acquire on `to` before the payload is delivered.
  void send(NodeId to, base::ByteView payload, bool synchronizing);
  void receive(NodeId from, base::Bytes message);
  /// Releases, and makes the nodes that have not heard of this node's writes acquire them.
  void publish();
  std::size_t dirty_pages() const { return dirty_home_.size() + dirty_copies_.size(); }

  /// Puts pages of this node's slice to use.
  void allocate(PageRun run, PageKind kind);
  /// Withdraws all copies of pages of this node's slice. No node may use the pages again until it has received a later
  /// message from this one.
  void free(std::span<const PageRun> runs);

 private:
  enum class MessageKind : std::uint8_t { payload, notices, diffs, fetch, pages, withdraw };

  struct Fetch {
    PageRun run;
    VectorTime needs;  ///< From notices for these pages that came while the fetch was in flight.
  };
  struct Peer {
    explicit Peer(unsigned nodes) : seen(nodes), diffs_due(nodes) {}
    VectorTime seen;       ///< Notices that it has, or has been sent.
    VectorTime diffs_due;  ///< For each writer, the last interval known to have sent it diffs.
    std::deque<base::Bytes> inbox;
  };

  // protocol.cpp: messages, releases and acquires.
  base::WireWriter begin_message(NodeId to, MessageKind kind, bool with_notices);
  bool is_ready(NodeId from, base::ByteView message) const;
  void handle(NodeId from, base::ByteView message);
  void close_interval();
  void record(const WriteNotice& notice);
  void acquire(std::vector<WriteNotice> notices, const VectorTime& time);
  void make_room(std::size_t new_boundaries);
  PageRun sequential_run(PageId first, std::uint8_t Page::* ahead, Protection protection);
  PageRun read_run(base::WireReader& in, NodeId home) const;
  VectorTime read_time(base::WireReader& in) const;
  static void write_time(base::WireWriter& out, const VectorTime& time);

  // home.cpp: this node's own pages.
  void open_home_pages(PageRun run);
  void serve_fetch(NodeId from, base::WireReader& in);
  void write_page(PageId page, base::WireWriter& out);
  void apply_diffs(NodeId from, base::WireReader& in);
  void store_references(const std::vector<ReferenceStore>& stores);
  void untrack_home_pages();

  // cache.cpp: copies of other nodes' pages.
  void start_fetch(PageId page);
  void install_pages(NodeId from, base::WireReader& in);
  void make_twin(PageId id);
  void drop_twin(PageId page);
  void send_diffs(Interval interval);
  void drop_withdrawn(NodeId from, base::WireReader& in);
  void drop_copies();

  Geometry geometry_;
  Limits limits_;
  NodeId self_;
  Host& host_;
  PageTable pages_;
  NoticeLog log_;
  VectorTime time_;     // The notices that this node knows.
  VectorTime applied_;  // For each writer, the last interval whose diffs were applied here.
  std::vector<Peer> peers_;
  std::size_t waiting_messages_ = 0;
  std::vector<PageId> dirty_home_;
  std::vector<PageId> dirty_copies_;
  std::vector<Fetch> fetches_;
  std::vector<std::unique_ptr<std::uint64_t[]>> twin_memory_;
  std::vector<std::uint8_t*> spare_twins_;
};

}  // namespace cojvm::hlrc
