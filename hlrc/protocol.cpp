#include "hlrc/protocol.hpp"

// What all messages share comes last, so that a large body is built in place:
//
//     | body | diffs due at the receiver | sender's time | notices, if any | Tail |

namespace cojvm::hlrc {
namespace {

struct Tail {
  std::uint64_t body_bytes : 48;
  std::uint64_t kind : 8;
  std::uint64_t has_notices : 8;
};

Tail tail_of(base::ByteView message) {
  return base::WireReader(message.last(std::min(message.size(), sizeof(Tail)))).get<Tail>();
}

}  // namespace

Protocol::Protocol(const Geometry& geometry, const Limits& limits, NodeId self, Host& host)
    : geometry_(geometry),
      limits_(limits),
      self_(self),
      host_(host),
      pages_(geometry, limits, self, host),
      forecast_(pages_, limits),
      homes_(pages_, geometry, limits),
      updates_(pages_, limits),
      gaps_(pages_, limits),
      log_(geometry.nodes),
      time_(geometry.nodes),
      applied_(geometry.nodes),
      peers_(geometry.nodes, Peer(geometry.nodes)),
      twins_(geometry, limits) {}

Fault Protocol::on_fault(PageId page) {
  if (pages_.residency().on_fault(page) || pages_.protection(page) == Protection::write) return Fault::resolved;
  make_room(2 * limits_.batch_pages);
  if (pages_[page].fetched_ahead) {
    reveal_fetched(page);
  } else if (is_pending(page)) {
    return Fault::pending;
  } else if (pages_.protection(page) == Protection::read) {
    open_for_writing(page);
  } else if (pages_.is_home(page)) {
    reveal_home_pages(page);
  } else {
    start_fetch(page);
    return Fault::pending;
  }
  return Fault::resolved;
}

void Protocol::send(NodeId to, base::Bytes payload, Ordering ordering) {
  if (ordering == Ordering::plain) {
    return transmit(to, MessageKind::payload, Notices::withheld, base::WireWriter(std::move(payload)));
  }
  close_interval();
  const MessageKind kind = ordering == Ordering::deferred ? MessageKind::deferred_payload : MessageKind::payload;
  transmit(to, kind, Notices::attached, base::WireWriter(std::move(payload)));
}

void Protocol::acquire_deferred() {
  for (Peer& peer : peers_) acquire_from(peer);
  forecast_.next_read_phase();
}

void Protocol::send_with_page(NodeId to, base::Bytes payload, PageId wanted) {
  const auto is_outdated = [&](PageId id) {
    const Page& page = pages_[id];
    const bool is_current = (page.current_at & only(to)) != 0 && !page.dirty;
    return pages_.is_home(id) && !page.frozen && page.kind != PageKind::unused && !is_current;
  };
  std::vector<PageId> pages;
  if (is_outdated(wanted)) pages.push_back(wanted);
  if (limits_.cached_pages == Limits().cached_pages) peers_[raw(to)].companions.choose(is_outdated, pages);
  if (pages.empty()) return send(to, std::move(payload), Ordering::synchronizing);
  sort_without_repeats(pages);
  for (const PageRun run : runs_of(pages)) {
    make_room(2);
    pages_.protect(run, Protection::read);
  }
  close_interval();
  base::WireWriter out = hand_out(to, pages);
  out.append(payload.data(), payload.size());
  transmit(to, MessageKind::page_and_payload, Notices::attached, std::move(out));
}

void Protocol::publish() {
  close_interval();
  for_other_nodes([&](NodeId to) {
    if (peers_[raw(to)].seen[self_] < time_[self_]) transmit(to, MessageKind::notices, Notices::attached);
  });
}

void Protocol::transmit(NodeId to, MessageKind kind, Notices notices, base::WireWriter body) {
  Peer& peer = peers_[raw(to)];
  const Tail tail{body.view().size(), raw(kind), notices == Notices::attached};
  write_time(body, peer.diffs_due);
  write_time(body, time_);
  if (notices == Notices::attached) {
    log_.write_since(peer.seen, body);
    peer.seen.merge(time_);
  }
  host_.transmit(to, body.put(tail).take());
}

void Protocol::receive(NodeId from, base::ByteView message) {
  if (peers_[raw(from)].inbox.empty() && is_ready(from, message)) {
    handle(from, message);
  } else {
    peers_[raw(from)].inbox.emplace_back(message.begin(), message.end());
    ++waiting_messages_;
  }
  for (bool progressed = true; progressed && waiting_messages_ != 0;) {
    progressed = false;
    for (std::uint16_t index = 0; index < geometry_.nodes; ++index) {
      std::deque<base::Bytes>& inbox = peers_[index].inbox;
      for (; !inbox.empty() && is_ready(NodeId{index}, inbox.front()); inbox.pop_front(), --waiting_messages_) {
        handle(NodeId{index}, inbox.front());
        progressed = true;
      }
    }
  }
  start_move();
}

bool Protocol::is_ready(NodeId from, base::ByteView message) const {
  base::WireReader in(message);
  in.take(tail_of(message).body_bytes);
  VectorTime due = read_time(in);
  due[from] = 0;  // The sender's own diffs came earlier on this channel, or are in this message.
  return applied_.covers(due);
}

void Protocol::handle(NodeId from, base::ByteView message) {
  const Tail tail = tail_of(message);
  base::WireReader shared(message);
  base::WireReader in(shared.take(tail.body_bytes));
  shared.take(geometry_.nodes * sizeof(Interval));
  const VectorTime time = read_time(shared);
  Peer& peer = peers_[raw(from)];
  peer.seen.merge(time);
  const auto kind = static_cast<MessageKind>(tail.kind);
  if (tail.has_notices != 0) {
    std::ranges::copy(NoticeLog::read(geometry_, shared), std::back_inserter(peer.deferred));
    peer.deferred_time = time;
    if (kind != MessageKind::updates && kind != MessageKind::deferred_payload) acquire_from(peer);
  }
  switch (kind) {
    case MessageKind::page_and_payload:
      install_pushed(from, in);
      [[fallthrough]];
    case MessageKind::payload:
      if (tail.has_notices != 0) forecast_.next_read_phase();
      [[fallthrough]];
    case MessageKind::deferred_payload:
      return host_.deliver(from, in.rest());
    case MessageKind::notices:
      return;
    case MessageKind::last_diffs:
      applied_[from] = time[from];
      [[fallthrough]];
    case MessageKind::diffs:
      return apply_diffs(from, in);
    case MessageKind::fetch:
      return serve_fetch(from, in);
    case MessageKind::pages:
      return install_fetched(from, in);
    case MessageKind::updates:
      applied_[from] = time[from];
      return install_updates(from, in);
    case MessageKind::withdraw:
      return drop_withdrawn(from, in);
    case MessageKind::freeze:
      return freeze(from, in);
    case MessageKind::frozen:
      return on_frozen(from);
    case MessageKind::moved:
      return on_moved(from, in);
    case MessageKind::claims:
      return note_claims(from, in);
  }
  COJVM_CHECK(false, "node {} sent a message of unknown kind {}", raw(from), +tail.kind);
}

void Protocol::record(const WriteNotice& notice) {
  log_.add(notice);
  if (notice.home != notice.writer) peers_[raw(notice.home)].diffs_due.raise(notice.writer, notice.interval);
}

void Protocol::acquire_from(Peer& peer, std::span<const PageId> current) {
  host_.count(Event::acquired, 1);
  std::vector<WriteNotice> notices = std::exchange(peer.deferred, {});
  std::erase_if(notices, [&](const WriteNotice& notice) { return notice.interval <= time_[notice.writer]; });
  std::vector<PageId> outdated;
  bool holds_changes = false;
  for (const WriteNotice& notice : notices) {
    host_.count(Event::notice_received, notice.pages.count);
    for (PageId id = notice.pages.first; id < notice.pages.end(); ++id) {
      Page& page = pages_[id];
      const bool is_valid = pages_.protection(id) != Protection::none || page.fetched_ahead;
      if (!(is_valid || page.fetching) || pages_.is_home(id) || std::ranges::binary_search(current, id)) continue;
      if (page.fetching) {
        for (Fetch& fetch : peers_[raw(pages_.home(id))].fetches) {
          fetch.overtaking.push_back({notice.interval, {id, 1}, notice.writer});
        }
        continue;
      }
      forecast_.on_outdated(id);
      if (!page.fetched_ahead) outdated.push_back(id);
      page.fetched_ahead = false;
      holds_changes |= page.dirty;
    }
  }
  // This and making room may send this node's notices on, so they come before it learns the new ones.
  if (holds_changes) close_interval();
  gaps_.widen_outdated(outdated, [&](PageId id) { return !pages_.is_home(id) && !pages_[id].dirty; });
  if (!outdated.empty()) {
    sort_without_repeats(outdated);
    make_room(2 * runs_of(outdated).size());
    pages_.protect(outdated, Protection::none);
    forecast_.next_read_phase();
  }
  for (const WriteNotice& notice : notices) record(notice);
  time_.merge(peer.deferred_time);
}

// Hidden copies count as invalid, and hidden home pages come back when they are touched.
void Protocol::make_room(std::size_t new_boundaries) {
  if (pages_.boundaries() + new_boundaries <= limits_.boundaries) return;
  host_.count(Event::cache_shed, 1);
  close_interval();
  for_other_nodes([&](NodeId node) { pages_.protect(pages_.used_part(node), Protection::none); });
  if (pages_.boundaries() > limits_.boundaries / 2 || pages_.boundaries() + new_boundaries > limits_.boundaries) {
    pages_.protect(pages_.used_part(self_), Protection::none);
  }
}

PageId Protocol::checked(PageId page) const {
  COJVM_CHECK(raw(page) < geometry_.page_count(), "a message names page {}, outside the heap", raw(page));
  return page;
}

VectorTime Protocol::read_time(base::WireReader& in) const {
  VectorTime time(geometry_.nodes);
  std::memcpy(time.entries().data(), in.take(time.entries().size_bytes()).data(), time.entries().size_bytes());
  return time;
}

void Protocol::write_time(base::WireWriter& out, const VectorTime& time) {
  out.append(time.entries().data(), time.entries().size_bytes());
}

}  // namespace cojvm::hlrc
