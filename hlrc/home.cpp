// The protocol's work on the pages of this node's own slice.

#include <array>

#include "hlrc/protocol.hpp"

namespace cojvm::hlrc {

void Protocol::allocate(PageRun run, PageKind kind) {
  for (PageId page = run.first; page < run.end(); ++page) pages_[page].kind = kind;
}

void Protocol::free(std::span<const PageRun> runs) {
  std::vector<PageId> copied;
  for (const PageRun run : runs) {
    for (PageId page = run.first; page < run.end(); ++page) {
      if (pages_[page].handed_out) copied.push_back(page);
      pages_[page].handed_out = false;
      pages_[page].kind = PageKind::unused;
    }
  }
  if (copied.empty()) return;
  make_room(2 * runs.size());
  pages_.protect(copied, Protection::write);
  const std::vector<PageRun> withdrawn = runs_of(copied);
  for (std::uint16_t index = 0; index < geometry_.nodes; ++index) {
    if (NodeId{index} == self_) continue;
    base::WireWriter out = begin_message(NodeId{index}, MessageKind::withdraw, false);
    for (const PageRun run : withdrawn) out.put(run);
    host_.transmit(NodeId{index}, out.take());
  }
}

void Protocol::open_home_pages(PageRun run) {
  for (PageId page = run.first; page < run.end(); ++page) {
    if (pages_.protection(page) == Protection::write || pages_[page].dirty) continue;
    pages_[page].dirty = true;
    dirty_home_.push_back(page);
  }
  pages_.protect(run, Protection::write);
}

void Protocol::untrack_home_pages() { open_home_pages(pages_.used_part(self_)); }

void Protocol::serve_fetch(NodeId from, base::WireReader& in) {
  const PageRun asked = read_run(in, self_);
  const PageKind kind = pages_[asked.first].kind;
  COJVM_CHECK(kind != PageKind::unused, "node {} touched address {:#x}, where there is no object", raw(from),
              geometry_.base_address + std::uint64_t{raw(asked.first)} * geometry_.page_bytes);
  PageRun run{asked.first, 1};
  while (run.count < asked.count && pages_[run.end()].kind == kind) ++run.count;
  make_room(run.count + 1);

  // A dirty page of primitives may stay writable, since its notice is still to come.
  const bool holds_references = kind == PageKind::references;
  std::vector<PageId> to_protect;
  for (PageId page = run.first; page < run.end(); ++page) {
    pages_[page].handed_out = true;
    if (pages_.protection(page) == Protection::write && (holds_references || !pages_[page].dirty)) {
      to_protect.push_back(page);
    }
  }
  pages_.protect(to_protect, Protection::read);
  // In this order, every write that came before a reference in these pages has its notice.
  if (holds_references && !to_protect.empty()) close_interval();

  VectorTime version = applied_;
  version[self_] = time_[self_];
  base::WireWriter out = begin_message(from, MessageKind::pages, holds_references);
  out.reserve(std::size_t{run.count} * (geometry_.page_bytes + 1) + version.entries().size_bytes() + sizeof(run) + 1);
  out.put(run).put(kind);
  write_time(out, version);
  for (PageId page = run.first; page < run.end(); ++page) write_page(page, out);
  host_.transmit(from, out.take());
}

void Protocol::write_page(PageId page, base::WireWriter& out) {
  const auto* words = reinterpret_cast<const std::uint64_t*>(host_.bytes_of(page));
  const std::size_t word_count = geometry_.page_bytes / sizeof(*words);
  std::size_t zeros = host_.is_untouched(page) ? word_count : 0;
  while (zeros < word_count && __atomic_load_n(words + zeros, __ATOMIC_RELAXED) == 0) ++zeros;
  out.put<std::uint8_t>(zeros != word_count);
  if (zeros == word_count) return;
  if (pages_.protection(page) != Protection::write) {
    out.append(words, geometry_.page_bytes);
    return;
  }
  // Threads may be writing, and memcpy might split a slot.
  std::array<std::uint64_t, 64> chunk;
  for (std::size_t first = 0; first < word_count; first += chunk.size()) {
    for (std::size_t i = 0; i < chunk.size(); ++i) chunk[i] = __atomic_load_n(words + first + i, __ATOMIC_RELAXED);
    out.put(chunk);
  }
}

void Protocol::apply_diffs(NodeId from, base::WireReader& in) {
  const auto interval = in.get<Interval>();
  std::vector<ReferenceStore> references;
  while (!in.rest().empty()) {
    const auto page = in.get<PageId>();
    COJVM_CHECK(raw(page) < geometry_.page_count() && pages_.is_home(page), "node {} sent a diff to the wrong home",
                raw(from));
    apply_diff(geometry_, page, pages_[page].kind, host_.bytes_of(page), in, references);
  }
  store_references(references);
  applied_[from] = interval;
}

// A thread that follows one of these references must find the rest of the batch in place.
void Protocol::store_references(const std::vector<ReferenceStore>& stores) {
  std::vector<PageId> hidden;
  for (const ReferenceStore& store : stores) {
    if (stores.size() > 1 && (hidden.empty() || hidden.back() != store.page)) hidden.push_back(store.page);
  }
  pages_.while_hidden(hidden, [&] {
    for (const ReferenceStore& store : stores) __atomic_store_n(store.slot, store.value, __ATOMIC_RELEASE);
  });
}

}  // namespace cojvm::hlrc
