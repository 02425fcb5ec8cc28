// The protocol's work on copies of pages whose home is elsewhere.

#include "hlrc/protocol.hpp"

namespace cojvm::hlrc {
namespace {

std::vector<PageId> wanted_pages(const ReadPlan& plan) {
  std::vector<PageId> pages;
  pages.reserve(plan.stream.count + plan.companions.size());
  for (PageId page = plan.stream.first; page < plan.stream.end(); ++page) pages.push_back(page);
  pages.insert(pages.end(), plan.companions.begin(), plan.companions.end());
  pages.insert(pages.end(), plan.fillers.begin(), plan.fillers.end());
  return pages;
}

/// The home decides whether to send these.
std::vector<PageId> offered_pages(const ReadPlan& plan) {
  std::vector<PageId> pages = plan.neighbours;
  for (PageId page = plan.following.first; page < plan.following.end(); ++page) pages.push_back(page);
  return pages;
}

}  // namespace

void Protocol::start_fetch(PageId page) {
  const auto set_fetching = [&](std::span<const PageId> pages) {
    for (const PageId id : pages) pages_[id].fetching = true;
  };
  std::vector<ReadPlan> plans = forecast_.plan_fetches(page);
  for (const ReadPlan& plan : plans) set_fetching(wanted_pages(plan));
  for (ReadPlan& plan : plans) {
    if (plan.is_trusted) forecast_.add_fillers(plan);
    set_fetching(plan.fillers);
    set_fetching(offered_pages(plan));
    request(page, std::move(plan));
  }
}

void Protocol::request(PageId touched, ReadPlan plan) {
  base::WireWriter out;
  out.put(touched).put_all<PageId>(wanted_pages(plan)).put(plan.density).put_all<PageId>(plan.neighbours);
  out.put(plan.following);
  transmit(plan.home, MessageKind::fetch, Notices::withheld, std::move(out));
  peers_[raw(plan.home)].fetches.emplace_back(std::move(plan));
}

void Protocol::reveal_fetched(PageId page) {
  const PageRun run = forecast_.plan_reveal(page);
  std::vector<PageId> pages;
  for (PageId id = run.first; id < run.end(); ++id) {
    pages_[id].fetched_ahead = false;
    forecast_.on_readable(id);
    pages.push_back(id);
  }
  make_readable(pages, page);
}

// A home answers in the order of the requests.
void Protocol::install_fetched(NodeId from, base::WireReader& in) {
  std::deque<Fetch>& fetches = peers_[raw(from)].fetches;
  COJVM_CHECK(!fetches.empty(), "node {} sent pages unasked", raw(from));
  const Fetch fetch = std::move(fetches.front());
  fetches.pop_front();
  const ReadPlan& plan = fetch.plan;
  const VectorTime version = read_time(in);
  std::vector<PageId> overtaken;
  for (const WriteNotice& notice : fetch.overtaking) {
    if (version[notice.writer] < notice.interval) overtaken.push_back(notice.pages.first);
  }
  std::ranges::sort(overtaken);

  const auto count = in.get<std::uint32_t>();
  host_.count(Event::page_fetched, count);
  evict_to_fit(count);
  make_room(2 * count);
  std::vector<PageId> readable;
  for (std::uint32_t left = count; left > 0; --left) {
    const auto id = checked(in.get<PageId>());
    COJVM_CHECK(pages_[id].fetching, "node {} sent page {} unasked", raw(from), raw(id));
    const ArrivedPage arrived = read_page(id, in);
    if (fetch.is_spoiled || std::ranges::binary_search(overtaken, id)) {
      host_.count(Event::fetch_overtaken, 1);
      continue;
    }
    install_page(id, arrived);
    if (plan.following.contains(id) || std::ranges::binary_search(plan.neighbours, id)) {
      if (pages_[id].kind != PageKind::references) forecast_.on_readable(id);
      readable.push_back(id);
    } else if (plan.is_trusted && id != plan.stream.first) {
      forecast_.on_fetched_with(id, plan);
      readable.push_back(id);
    } else if (plan.stream.contains(id) || forecast_.is_trusted(id)) {
      forecast_.on_readable(id);
      readable.push_back(id);
    } else {
      pages_[id].fetched_ahead = true;
    }
  }
  for (const PageId id : wanted_pages(plan)) pages_[id].fetching = false;
  for (const PageId id : offered_pages(plan)) pages_[id].fetching = false;
  make_readable(readable, plan.stream.first);
  host_.wait_ended();
}

// A page that comes unasked is good only if its home had all the changes that this node knows of.
bool Protocol::is_recent_enough(NodeId home, const VectorTime& version) const {
  return version[home] >= time_[home] && version.covers(peers_[raw(home)].diffs_due);
}

void Protocol::install_pushed(NodeId from, base::WireReader& in) {
  const VectorTime version = read_time(in);
  for (auto left = in.get<std::uint32_t>(); left > 0; --left) {
    const auto id = checked(in.get<PageId>());
    evict_to_fit(1);
    make_room(2);
    const Page& page = pages_[id];
    const ArrivedPage arrived = read_page(id, in);
    const bool is_missing = pages_.protection(id) == Protection::none && !page.fetching && !page.fetched_ahead;
    if (!is_missing || pages_.home(id) != from || !is_recent_enough(from, version)) continue;
    install_page(id, arrived);
    host_.count(Event::page_pushed, 1);
    std::vector<PageId> pages{id};
    make_readable(pages, id);
  }
}

Protocol::ArrivedPage Protocol::read_page(PageId id, base::WireReader& in) const {
  const auto kind = in.get<PageKind>();
  COJVM_CHECK(kind != PageKind::unused && kind <= PageKind::references, "page {} came with no kind", raw(id));
  return {kind, PageImage::read(in, geometry_.page_bytes)};
}

void Protocol::install_page(PageId id, const ArrivedPage& arrived) {
  const auto& [kind, image] = arrived;
  pages_[id].kind = kind;
  if (image.bytes.empty() && !pages_[id].has_bytes) return;
  image.copy_to({host_.bytes_of(id), geometry_.page_bytes});
  list_for_eviction(id);
}

// Data that moves from writer to writer would take a second fault at once.
void Protocol::make_readable(std::vector<PageId>& pages, PageId wanted) {
  const bool expects_write = pages.size() == 1 && pages[0] == wanted && forecast_.was_written(wanted);
  if (expects_write && !pages_[wanted].frozen && may_open_more()) {
    mark_dirty_with_twin(wanted);
    return pages_.protect(pages, Protection::write);
  }
  pages_.protect(pages, Protection::read);
}

void Protocol::list_for_eviction(PageId page) {
  pages_[page].has_bytes = true;
  if (limits_.cached_pages == Limits().cached_pages || pages_[page].listed) return;
  pages_[page].listed = true;
  eviction_queue_.push_back(page);
}

// The oldest go first, an eighth of the cache at a time.
void Protocol::evict_to_fit(std::size_t more_pages) {
  if (eviction_queue_.size() + more_pages <= limits_.cached_pages) return;
  const std::size_t kept = limits_.cached_pages - std::min(limits_.cached_pages, more_pages + limits_.cached_pages / 8);
  std::vector<PageId> victims;
  for (; eviction_queue_.size() > kept; eviction_queue_.pop_front()) {
    const PageId id = eviction_queue_.front();
    pages_[id].listed = false;
    if (pages_[id].has_bytes && !pages_.is_home(id)) victims.push_back(id);
  }
  if (std::ranges::any_of(victims, [&](PageId id) { return pages_[id].dirty; })) close_interval();
  std::ranges::sort(victims);
  for (const PageRun run : runs_of(victims)) {
    make_room(2);
    pages_.protect(run, Protection::none);
    host_.drop_bytes(run);
  }
  for (const PageId id : victims) {
    pages_[id].has_bytes = false;
    pages_[id].fetched_ahead = false;
    pages_[id].habits.uses = 0;
  }
  host_.count(Event::page_evicted, victims.size());
}

void Protocol::drop_withdrawn(NodeId from, base::WireReader& in) {
  const std::vector<PageRun> runs = in.get_all<PageRun>();
  std::vector<PageId> known;
  std::vector<PageRun> with_bytes;
  for (const PageRun run : runs) {
    COJVM_CHECK(geometry_.owner_of(checked(run.first)) == from &&
                    run.count <= raw(pages_.slice_around(run.first).end()) - raw(run.first),
                "{} pages from page {} are not node {}'s", run.count, raw(run.first), raw(from));
    pages_.residency().discard(run);
    bool has_bytes = false;
    for (PageId id = run.first; id < run.end(); ++id) {
      has_bytes |= pages_[id].has_bytes || pages_.is_home(id);
      if (pages_[id].kind != PageKind::unused || pages_[id].moved_to != 0) known.push_back(id);
    }
    if (has_bytes) with_bytes.push_back(run);
  }
  forget(known);
  for (const PageRun run : runs) {
    make_room(2);
    pages_.protect(run, Protection::none);
  }
  for (const PageRun run : with_bytes) host_.drop_bytes(run);
}

/// Makes the pages fresh again, but for their protection.
void Protocol::forget(std::span<const PageId> pages) {
  for (const PageId id : pages) {
    Page& page = pages_[id];
    // An answer from a former home would bring the dead page back.
    if (page.fetching) {
      for (Fetch& fetch : peers_[raw(pages_.home(id))].fetches) fetch.is_spoiled = true;
    }
    if (page.sealed) split_maps_.erase(id);
    page = {.protection_change = page.protection_change, .fetching = page.fetching, .listed = page.listed};
  }
  const auto is_clean = [&](PageId id) { return !pages_[id].dirty; };
  std::erase_if(dirty_home_, is_clean);
  std::erase_if(dirty_copies_, is_clean);
  if (dirty_pages() != 0) return;
  twins_.clear();
  dirty_runs_ = 0;
}

}  // namespace cojvm::hlrc
