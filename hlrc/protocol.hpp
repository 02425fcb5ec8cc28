#pragma once

#include <deque>
#include <map>
#include <optional>
#include <utility>

#include "hlrc/companion_policy.hpp"
#include "hlrc/diff.hpp"
#include "hlrc/forecast.hpp"
#include "hlrc/gap_policy.hpp"
#include "hlrc/home_policy.hpp"
#include "hlrc/host.hpp"
#include "hlrc/neighbour_policy.hpp"
#include "hlrc/notice_log.hpp"
#include "hlrc/page_image.hpp"
#include "hlrc/page_table.hpp"
#include "hlrc/twins.hpp"
#include "hlrc/update_policy.hpp"

// Home-based lazy release consistency for one node with many threads. Two rules carry it:
//
// 1. A message waits, with those behind it, until its receiver has applied the diffs that its sender knew to be on
//    their way there. Those were sent earlier, so the oldest message never waits. A home page is therefore never
//    behind the notices that its node knows.
// 2. A value that may be a reference never becomes visible on a node ahead of the notices for all that its writer did
//    before. Pages and diffs that hold such values travel with those notices.
//
// Protocol holds what is needed for safety. The guesses, which can only cost time, are in Forecast, HomePolicy,
// UpdatePolicy, CompanionPolicy, NeighbourPolicy and GapPolicy.

namespace cojvm::hlrc {

enum class Fault : std::uint8_t {
  /// Try the access again.
  resolved,
  /// Wait while `is_pending`, then try again.
  pending,
};

/// Calls must not overlap; the application's loads and stores may go on during them.
class Protocol {
 public:
  Protocol(const Geometry& geometry, const Limits& limits, NodeId self, Host& host);

  /// A fault on a readable page counts as a write. If it was a late read, the twin goes unused.
  Fault on_fault(PageId page);
  bool is_pending(PageId page) const { return pages_[page].fetching || (pages_[page].frozen && !pages_.is_home(page)); }
  /// In the application's view.
  Protection protection(PageId page) const { return std::min(pages_.protection(page), pages_.residency().limit(page)); }
  const PageTable& pages() const { return pages_; }

  void send(NodeId to, base::Bytes payload, Ordering ordering);
  void acquire_deferred();
  /// Synchronizes, and takes along `wanted` and the pages that the receiver keeps missing, if their home is here and
  /// its copies seem outdated.
  void send_with_page(NodeId to, base::Bytes payload, PageId wanted);
  void receive(NodeId from, base::ByteView message);
  /// Releases, and makes the nodes that have not heard of this node's writes acquire them.
  void publish();
  void close_interval();
  std::size_t dirty_pages() const { return dirty_home_.size() + dirty_copies_.size(); }

  /// Puts pages of this node's slice to use.
  void allocate(PageRun run, PageKind kind);
  /// Withdraws all copies of pages of this node's slice, and brings their homes back. No home may be moving on any
  /// node. No node may use the pages again until it has received a later message from this one.
  void free(std::span<const PageRun> runs);
  /// Frees those of the pages that no other node has had, which needs no messages. Returns the others.
  std::vector<PageRun> free_unshared(std::span<const PageRun> runs);

  /// Between these two, the node starts no move of a home.
  void pin_homes() { are_homes_pinned_ = true; }
  void unpin_homes() { are_homes_pinned_ = false; }
  bool is_moving_homes() const { return awaited_for_move_ != 0; }

  /// A page of references moves only while its owner places no new object in it, and so can say which slots are split.
  std::vector<PageId> take_pages_to_seal() { return homes_.take_pages_to_seal(); }
  void seal(PageId page, SplitMap split_slots);
  /// Other nodes' pages of references that are at home here.
  std::vector<PageId> guest_pages() const;
  /// While the homes are pinned: starts to move all those back to their owners.
  void send_guests_home();
  /// Once they are back.
  void unseal_all();

  Residency& residency() { return pages_.residency(); }
  /// Starts to fetch exactly those of the pages that are invalid. Each must have a live object in it.
  void fetch_for_kernel(PageRun run);
  /// Asks for the homes of pages that a kernel is about to write, as a steady writer would have by now.
  void claim_for_kernel(std::span<const PageRun> runs) { claim(runs, HomePolicy::kFirstStreak); }
  /// As Residency::begin_writing. It first opens the pages that are at home here, and asks for the homes of the others.
  void begin_kernel(Residency::Writing& writing, std::span<const PageRun> runs);

 private:
  friend class Verifier;

  /// Whether a message takes along the write notices that its receiver lacks. A release and rule 2 need them.
  enum class Notices : std::uint8_t { withheld, attached };
  enum class MessageKind : std::uint8_t {
    payload,
    deferred_payload,
    page_and_payload,
    notices,
    diffs,
    last_diffs,  ///< Of the sender's latest interval.
    fetch,
    pages,
    updates,
    withdraw,
    freeze,
    frozen,
    moved,
    claims,
  };

  struct Fetch {
    ReadPlan plan;
    /// Pages for which a notice came while the fetch was in flight.
    std::vector<WriteNotice> overtaking;
    bool is_spoiled = false;
  };
  struct Peer {
    explicit Peer(unsigned nodes) : seen(nodes), diffs_due(nodes), deferred_time(nodes) {}
    VectorTime seen;       ///< Notices that it has, or has been sent.
    VectorTime diffs_due;  ///< For each writer, the last interval known to have sent it diffs.
    /// Notices from it that are yet to be acquired. Those that it sends next build on them.
    std::vector<WriteNotice> deferred;
    VectorTime deferred_time;
    std::deque<base::Bytes> inbox;
    std::deque<Fetch> fetches;
    CompanionPolicy companions;
    NeighbourPolicy neighbours;
  };
  struct Move {
    PageId page;
    std::uint16_t to;
    std::uint8_t in_big_array;
    std::uint8_t extends_row;
  };

  struct ArrivedPage {
    PageKind kind;
    PageImage image;
  };
  struct Snapshot {
    PageId page;
    std::vector<std::uint64_t> words;
    bool has_changed = false;
  };
  using Readers = std::map<NodeId, std::vector<const Snapshot*>>;

  // protocol.cpp: messages and acquires.
  void transmit(NodeId to, MessageKind kind, Notices notices, base::WireWriter body = {});
  void for_other_nodes(const auto& action) const {
    for (std::uint16_t index = 0; index < geometry_.nodes; ++index) {
      if (NodeId{index} != self_) action(NodeId{index});
    }
  }
  bool is_ready(NodeId from, base::ByteView message) const;
  void handle(NodeId from, base::ByteView message);
  /// The notices do not outdate the `current` pages, which are sorted.
  void acquire_from(Peer& peer, std::span<const PageId> current = {});
  void record(const WriteNotice& notice);
  std::span<std::uint64_t> words_of(PageId page) {
    return {reinterpret_cast<std::uint64_t*>(host_.bytes_of(page)), geometry_.page_bytes / sizeof(std::uint64_t)};
  }
  void make_room(std::size_t new_boundaries);
  PageId checked(PageId page) const;
  VectorTime read_time(base::WireReader& in) const;
  static void write_time(base::WireWriter& out, const VectorTime& time);

  // intervals.cpp: this node's writes.
  void open_for_writing(PageId page);
  bool has_room_for_run() const;
  bool may_open_more() const { return twins_.has_room_for(1) && has_room_for_run(); }
  void count_dirty_run(PageId id);
  void mark_dirty(PageId id);
  void mark_dirty_with_twin(PageId id);
  void save_twin(PageId page, const void* bytes) { pages_[page].twin = twins_.save(bytes); }
  const std::uint8_t* twin_of(PageId page) const { return twins_.bytes_of(pages_[page].twin); }
  bool close_home_pages(Interval interval);
  void send_diffs(Interval interval);

  // home.cpp: the pages whose home is here.
  bool is_entangled(PageId page) const;
  void stop_writes_at_home(std::vector<PageId>& pages);
  void reveal_home_pages(PageId page);
  void serve_fetch(NodeId from, base::WireReader& in);
  std::vector<PageId> choose_neighbours(NodeId reader, base::WireReader& in);
  base::WireWriter hand_out(NodeId to, std::span<const PageId> pages);
  bool hold_references(std::span<const PageId> pages) const;
  base::WireWriter start_pages(std::size_t count) const;
  bool write_page(PageId page, base::WireWriter& out);
  void apply_diffs(NodeId from, base::WireReader& in);
  void store_references(const std::vector<ReferenceStore>& stores);

  // cache.cpp: copies of the other pages.
  void start_fetch(PageId page);
  void request(PageId touched, ReadPlan plan);
  void reveal_fetched(PageId page);
  void install_fetched(NodeId from, base::WireReader& in);
  bool is_recent_enough(NodeId home, const VectorTime& version) const;
  void install_pushed(NodeId from, base::WireReader& in);
  ArrivedPage read_page(PageId id, base::WireReader& in) const;
  void install_page(PageId id, const ArrivedPage& arrived);
  void make_readable(std::vector<PageId>& pages, PageId wanted);
  void list_for_eviction(PageId page);
  void evict_to_fit(std::size_t more_pages);
  void drop_withdrawn(NodeId from, base::WireReader& in);
  void forget(std::span<const PageId> pages);

  // updates.cpp: sending changes to steady readers.
  bool may_stay_open(PageId id) const;
  std::vector<PageId> choose_open_pages();
  std::vector<Snapshot> take_snapshots(std::span<const PageId> pages);
  Readers announce_updates(std::span<const Snapshot> snapshots, Interval interval);
  void send_updates(const Readers& readers);
  void keep_open(std::span<const Snapshot> snapshots);
  void install_updates(NodeId from, base::WireReader& in);

  // kernels.cpp: pages on the node's devices.
  void open_for_kernel(std::span<const PageRun> runs);
  void bring_back_compared_pages(std::vector<PageId> kept_open);
  void bring_back(std::vector<PageId> pages);

  // migration.cpp: moving homes.
  /// It counts as so many diffs.
  void claim(std::span<const PageRun> runs, std::uint8_t diffs = 1);
  void note_claims(NodeId from, base::WireReader& in);
  void start_move();
  void begin_moves(std::span<const HomePolicy::Choice> choices);
  void freeze(NodeId from, base::WireReader& in);
  void on_frozen(NodeId from);
  void finish_move();
  void on_moved(NodeId from, base::WireReader& in);
  void settle_at_new_homes(NodeId from, std::span<const Move> moves, Interval interval);

  Geometry geometry_;
  Limits limits_;
  NodeId self_;
  Host& host_;
  PageTable pages_;
  Forecast forecast_;
  HomePolicy homes_;
  UpdatePolicy updates_;
  GapPolicy gaps_;
  NoticeLog log_;
  VectorTime time_;     // The notices that this node knows.
  VectorTime applied_;  // For each writer, the last interval whose diffs were applied here.
  std::vector<Peer> peers_;
  std::size_t waiting_messages_ = 0;

  std::vector<PageId> dirty_home_;
  std::vector<PageId> dirty_copies_;
  Twins twins_;
  std::uint32_t dirty_runs_ = 0;
  std::deque<PageId> eviction_queue_;

  /// Of the sealed pages that are at home here.
  std::map<PageId, SplitMap> split_maps_;
  std::vector<Move> moves_;
  NodeSet awaited_for_move_ = 0;
  bool are_homes_pinned_ = false;
};

}  // namespace cojvm::hlrc
