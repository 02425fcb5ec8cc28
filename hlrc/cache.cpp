// The protocol's work on copies of other nodes' pages.

#include "hlrc/protocol.hpp"

namespace cojvm::hlrc {

void Protocol::start_fetch(PageId page) {
  const PageRun run = sequential_run(page, &Page::read_ahead, Protection::none);
  for (PageId wanted = run.first; wanted < run.end(); ++wanted) pages_[wanted].fetching = true;
  fetches_.push_back({run, VectorTime(geometry_.nodes)});
  const NodeId home = geometry_.home_of(page);
  host_.transmit(home, begin_message(home, MessageKind::fetch, false).put(run).take());
}

void Protocol::install_pages(NodeId from, base::WireReader& in) {
  const PageRun run = read_run(in, from);
  const auto kind = in.get<PageKind>();
  const VectorTime version = read_time(in);
  const auto fetch = std::ranges::find(fetches_, run.first, [](const Fetch& each) { return each.run.first; });
  COJVM_CHECK(fetch != fetches_.end() && run.count <= fetch->run.count, "node {} sent pages unasked", raw(from));
  for (PageId page = fetch->run.first; page < fetch->run.end(); ++page) pages_[page].fetching = false;
  const bool overtaken = !version.covers(fetch->needs);
  fetches_.erase(fetch);
  host_.fetch_ended();
  host_.count(Event::page_fetched, run.count);
  if (overtaken) return host_.count(Event::fetch_overtaken, 1);

  if (pages_.cached_pages() + run.count > limits_.cached_pages) drop_copies();
  make_room(2);
  bool will_be_written = dirty_copies_.size() < limits_.twins;
  for (PageId id = run.first; id < run.end(); ++id) {
    Page& page = pages_[id];
    page.kind = kind;
    will_be_written &= page.last_written;
    if (in.get<std::uint8_t>() != 0) {
      std::memcpy(host_.bytes_of(id), in.take(geometry_.page_bytes).data(), geometry_.page_bytes);
      page.has_bytes = true;
    } else if (page.has_bytes) {
      std::memset(host_.bytes_of(id), 0, geometry_.page_bytes);
    }
  }
  // Data that moves from writer to writer would take a second fault at once.
  for (PageId id = run.first; will_be_written && id < run.end(); ++id) make_twin(id);
  pages_.protect(run, will_be_written ? Protection::write : Protection::read);
}

void Protocol::make_twin(PageId id) {
  if (spare_twins_.empty()) {
    twin_memory_.push_back(std::make_unique_for_overwrite<std::uint64_t[]>(geometry_.page_bytes / 8));
    spare_twins_.push_back(reinterpret_cast<std::uint8_t*>(twin_memory_.back().get()));
  }
  Page& page = pages_[id];
  page.twin = spare_twins_.back();
  spare_twins_.pop_back();
  std::memcpy(page.twin, host_.bytes_of(id), geometry_.page_bytes);
  page.dirty = true;
  page.has_bytes = true;
  dirty_copies_.push_back(id);
  host_.count(Event::twin_made, 1);
}

void Protocol::drop_twin(PageId page) {
  spare_twins_.push_back(std::exchange(pages_[page].twin, nullptr));
  pages_[page].dirty = false;
}

void Protocol::send_diffs(Interval interval) {
  struct Batch {
    NodeId home;
    base::WireWriter diffs;
    std::vector<PageId> pages;
    bool carries_references = false;
  };
  std::vector<Batch> batches;
  // All are protected before any is compared: a diff must not show a write without those that came before it.
  pages_.protect(dirty_copies_, Protection::read);
  for (const PageId id : dirty_copies_) {
    if (batches.empty() || batches.back().home != geometry_.home_of(id)) batches.push_back({geometry_.home_of(id)});
    Batch& batch = batches.back();
    Page& page = pages_[id];
    const DiffSummary diff = write_diff(geometry_, id, page.kind, host_.bytes_of(id), page.twin, batch.diffs);
    if (diff.changed) batch.pages.push_back(id);
    batch.carries_references |= diff.carries_references;
    page.last_written = diff.changed;
    drop_twin(id);
  }
  dirty_copies_.clear();

  // The interval's notices must be complete before any of them leaves.
  for (const Batch& batch : batches) {
    for (const PageRun run : runs_of(batch.pages)) record({interval, run, self_});
  }
  for (const Batch& batch : batches) {
    if (batch.pages.empty()) continue;
    base::WireWriter out = begin_message(batch.home, MessageKind::diffs, batch.carries_references);
    out.put(interval).append(batch.diffs.view().data(), batch.diffs.view().size());
    host_.count(Event::diff_sent, batch.pages.size());
    host_.transmit(batch.home, out.take());
  }
}

void Protocol::drop_withdrawn(NodeId from, base::WireReader& in) {
  while (!in.rest().empty()) {
    const PageRun run = read_run(in, from);
    make_room(2);
    pages_.protect(run, Protection::none);
    bool had_bytes = false;
    for (PageId id = run.first; id < run.end(); ++id) {
      Page& page = pages_[id];
      if (page.dirty) {
        drop_twin(id);
        std::erase(dirty_copies_, id);
      }
      had_bytes |= page.has_bytes;
      page.has_bytes = false;
      page.last_written = false;
    }
    if (had_bytes) host_.drop_bytes(run);
  }
}

void Protocol::drop_copies() {
  host_.count(Event::cache_shed, 1);
  close_interval();
  for (std::uint16_t index = 0; index < geometry_.nodes; ++index) {
    if (NodeId{index} != self_) pages_.protect(pages_.used_part(NodeId{index}), Protection::none);
  }
}

}  // namespace cojvm::hlrc
