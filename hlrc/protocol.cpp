#include "hlrc/protocol.hpp"

// Every message starts with:
//
//     | kind | has notices | diffs due at the receiver | sender's time | notices, if any |

namespace cojvm::hlrc {

Protocol::Protocol(const Geometry& geometry, const Limits& limits, NodeId self, Host& host)
    : geometry_(geometry),
      limits_(limits),
      self_(self),
      host_(host),
      pages_(geometry, self, host),
      log_(geometry.nodes),
      time_(geometry.nodes),
      applied_(geometry.nodes),
      peers_(geometry.nodes, Peer(geometry.nodes)) {}

Fault Protocol::on_fault(PageId page) {
  if (pages_.protection(page) == Protection::read) make_room(2);
  switch (pages_.protection(page)) {
    case Protection::none:
      if (!pages_[page].fetching) start_fetch(page);
      return Fault::fetching;
    case Protection::read: {
      if (dirty_copies_.size() >= limits_.twins) close_interval();
      const PageRun run = sequential_run(page, &Page::write_ahead, Protection::read);
      if (pages_.is_home(page)) {
        open_home_pages(run);
      } else {
        for (PageId copy = run.first; copy < run.end(); ++copy) make_twin(copy);
        pages_.protect(run, Protection::write);
      }
      break;
    }
    case Protection::write:
      break;
  }
  return Fault::resolved;
}

// A run leaves a hint on the page after it, so that any number of streams can each double their runs.
PageRun Protocol::sequential_run(PageId first, std::uint8_t Page::* ahead, Protection protection) {
  const std::uint8_t hint = std::exchange(pages_[first].*ahead, 0);
  const bool continues = hint != 0 && pages_.protection(PageId{raw(first) - 1}) > protection;
  const std::uint32_t wanted = continues ? hint : 1;
  const PageId slice_end = geometry_.first_page_of(geometry_.home_of(first)) + geometry_.pages_per_slice;
  PageRun run{first, 1};
  while (run.count < wanted && run.end() < slice_end && pages_.protection(run.end()) == protection &&
         !pages_[run.end()].fetching) {
    ++run.count;
  }
  if (run.end() < slice_end) pages_[run.end()].*ahead = std::min<std::uint32_t>(2 * run.count, limits_.run_pages);
  return run;
}

void Protocol::send(NodeId to, base::ByteView payload, bool synchronizing) {
  if (synchronizing) close_interval();
  host_.transmit(to,
                 begin_message(to, MessageKind::payload, synchronizing).append(payload.data(), payload.size()).take());
}

void Protocol::publish() {
  close_interval();
  for (std::uint16_t index = 0; index < geometry_.nodes; ++index) {
    const NodeId to{index};
    if (to != self_ && peers_[index].seen[self_] < time_[self_]) {
      host_.transmit(to, begin_message(to, MessageKind::notices, true).take());
    }
  }
}

base::WireWriter Protocol::begin_message(NodeId to, MessageKind kind, bool with_notices) {
  Peer& peer = peers_[raw(to)];
  base::WireWriter out;
  out.put(kind).put<std::uint8_t>(with_notices);
  write_time(out, peer.diffs_due);
  write_time(out, time_);
  if (with_notices) {
    log_.write_since(peer.seen, out);
    peer.seen.merge(time_);
  }
  return out;
}

void Protocol::receive(NodeId from, base::Bytes message) {
  peers_[raw(from)].inbox.push_back(std::move(message));
  ++waiting_messages_;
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
}

bool Protocol::is_ready(NodeId from, base::ByteView message) const {
  base::WireReader in(message);
  const auto kind = in.get<MessageKind>();
  const bool has_notices = in.get<std::uint8_t>() != 0;
  if (!has_notices && kind != MessageKind::fetch && kind != MessageKind::diffs) return true;
  VectorTime due = read_time(in);
  due[from] = 0;  // The sender's own diffs came earlier on this channel, or are in this message.
  return applied_.covers(due);
}

void Protocol::handle(NodeId from, base::ByteView message) {
  base::WireReader in(message);
  const auto kind = in.get<MessageKind>();
  const bool has_notices = in.get<std::uint8_t>() != 0;
  in.take(geometry_.nodes * sizeof(Interval));
  const VectorTime time = read_time(in);
  peers_[raw(from)].seen.merge(time);
  if (has_notices) acquire(NoticeLog::read(geometry_, in), time);
  switch (kind) {
    case MessageKind::payload:
      return host_.deliver(from, in.rest());
    case MessageKind::notices:
      return;
    case MessageKind::diffs:
      return apply_diffs(from, in);
    case MessageKind::fetch:
      return serve_fetch(from, in);
    case MessageKind::pages:
      return install_pages(from, in);
    case MessageKind::withdraw:
      return drop_withdrawn(from, in);
  }
  COJVM_CHECK(false, "node {} sent a message of unknown kind {}", raw(from), raw(kind));
}

// One cut: a thread that writes after it, to a page that matters, faults and waits for this call to end.
void Protocol::close_interval() {
  if (dirty_pages() == 0) return;
  const Interval interval = ++time_[self_];
  // The notice outdates every copy handed out so far, so a writable home page is untracked from here on.
  std::ranges::sort(dirty_home_);
  for (const PageId page : dirty_home_) pages_[page].dirty = false;
  for (const PageRun run : runs_of(dirty_home_)) record({interval, run, self_});
  dirty_home_.clear();
  send_diffs(interval);
}

void Protocol::record(const WriteNotice& notice) {
  log_.add(notice);
  const NodeId home = geometry_.home_of(notice.pages.first);
  if (home != notice.writer) peers_[raw(home)].diffs_due.raise(notice.writer, notice.interval);
}

void Protocol::acquire(std::vector<WriteNotice> notices, const VectorTime& time) {
  std::erase_if(notices, [&](const WriteNotice& notice) { return notice.interval <= time_[notice.writer]; });
  std::vector<PageId> outdated;
  bool holds_changes = false;
  for (const WriteNotice& notice : notices) {
    host_.count(Event::notice_received, notice.pages.count);
    if (pages_.is_home(notice.pages.first)) continue;
    for (PageId page = notice.pages.first; page < notice.pages.end(); ++page) {
      if (pages_.protection(page) != Protection::none) outdated.push_back(page);
      holds_changes |= pages_[page].dirty;
    }
    for (Fetch& fetch : fetches_) {
      const bool overlaps = fetch.run.first < notice.pages.end() && notice.pages.first < fetch.run.end();
      if (overlaps) fetch.needs.raise(notice.writer, notice.interval);
    }
  }
  // Both may send this node's notices on, so they come before it learns the new ones.
  if (holds_changes) close_interval();
  if (!outdated.empty()) make_room(2 * outdated.size());
  pages_.protect(outdated, Protection::none);
  for (const WriteNotice& notice : notices) record(notice);
  time_.merge(time);
}

void Protocol::make_room(std::size_t new_boundaries) {
  if (pages_.boundaries() + new_boundaries <= limits_.boundaries) return;
  drop_copies();
  if (pages_.boundaries() > limits_.boundaries / 2) untrack_home_pages();
}

PageRun Protocol::read_run(base::WireReader& in, NodeId home) const {
  const auto run = in.get<PageRun>();
  COJVM_CHECK(geometry_.home_of(run.first) == home && raw(run.first) < geometry_.page_count() &&
                  run.count <= geometry_.pages_per_slice - raw(run.first) % geometry_.pages_per_slice,
              "{} pages from page {} are not node {}'s", run.count, raw(run.first), raw(home));
  return run;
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
