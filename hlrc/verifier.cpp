#include "hlrc/verifier.hpp"

namespace cojvm::hlrc {
namespace {

std::vector<PageId> sorted(std::vector<PageId> pages) {
  std::ranges::sort(pages);
  return pages;
}

}  // namespace

std::size_t Verifier::pages_to_visit() const {
  std::size_t count = 0;
  for (std::uint16_t node = 0; node < protocol_.geometry_.nodes; ++node) count += pages_.used_part(NodeId{node}).count;
  return count;
}

std::optional<std::string> Verifier::find_flaw() const {
  std::vector<PageId> dirty_home;
  std::vector<PageId> dirty_copies;
  for (std::uint16_t node = 0; node < protocol_.geometry_.nodes; ++node) {
    const PageRun used = pages_.used_part(NodeId{node});
    for (PageId id = used.first; id < used.end(); ++id) {
      if (const char* flaw = check_page(id)) return fmt::format("page {} {}", raw(id), flaw);
      if (pages_[id].dirty) (pages_.is_home(id) ? dirty_home : dirty_copies).push_back(id);
    }
  }
  if (!std::ranges::equal(dirty_home, sorted(protocol_.dirty_home_))) return "the list of dirty home pages is wrong";
  if (!std::ranges::equal(dirty_copies, sorted(protocol_.dirty_copies_))) return "the list of dirty copies is wrong";
  if (const std::size_t boundaries = count_boundaries(); boundaries != pages_.boundaries()) {
    return fmt::format("the protection changes {} times, not {}", boundaries, pages_.boundaries());
  }
  return std::nullopt;
}

const char* Verifier::check_page(PageId id) const {
  const Page& page = pages_[id];
  if (page.twin != 0 && !page.dirty) return "is clean, but has a twin";
  if (page.twin > protocol_.twins_.count()) return "has a twin from an earlier interval";
  if (const char* flaw = pages_.residency().find_flaw(id)) return flaw;
  if (page.moved_to > protocol_.geometry_.nodes) return "has its home on a node that does not exist";
  if (page.sealed != protocol_.split_maps_.contains(id)) return "is sealed or has a map of split slots, but not both";
  if (page.sealed && (page.kind != PageKind::references || !pages_.is_home(id))) return "is sealed for no reason";
  return pages_.is_home(id) ? check_home_page(id) : check_copy(id);
}

const char* Verifier::check_home_page(PageId id) const {
  const Page& page = pages_[id];
  const bool is_untracked = pages_.protection(id) == Protection::write && !page.dirty;
  if (is_untracked && page.current_at != 0) return "has current copies, but writes to it would go unnoticed";
  if (pages_.is_own(id) && page.current_at != 0 && !page.handed_out)
    return "has copies, but would be freed as unshared";
  if (page.kind == PageKind::references && !page.sealed && (page.frozen || !pages_.is_own(id)))
    return "holds references, but moves without a seal";
  if (page.fetched_ahead) return "was fetched by its own home";
  if (page.frozen && !protocol_.is_moving_homes()) return "is frozen, but no move is under way";
  return nullptr;
}

const char* Verifier::check_copy(PageId id) const {
  const Page& page = pages_[id];
  const Protection protection = pages_.protection(id);
  if (page.dirty != (protection == Protection::write)) return "is a copy that is writable or dirty, but not both";
  if (page.dirty && page.twin == 0) return "is a dirty copy without a twin";
  if (page.dirty && page.frozen) return "is being written while its home moves";
  if ((page.fetching || page.fetched_ahead) && protection != Protection::none) return "is accessible too early";
  const bool is_valid = protection != Protection::none || page.fetched_ahead;
  if (is_valid && page.kind == PageKind::unused) return "is a valid copy of nothing";
  const bool has_bounded_cache = protocol_.limits_.cached_pages != Limits().cached_pages;
  if (has_bounded_cache && page.has_bytes && !page.listed) return "takes memory, but would never be evicted";
  return nullptr;
}

// The table counts both ends of the node's own slice, also where one is an end of the heap.
std::size_t Verifier::count_boundaries() const {
  const Geometry& geometry = protocol_.geometry_;
  std::size_t count = (protocol_.self_ == kFirstNode ? 1 : 0) + (raw(protocol_.self_) + 1 == geometry.nodes ? 1 : 0);
  for (std::uint16_t node = 0; node < geometry.nodes; ++node) {
    const PageRun used = pages_.used_part(NodeId{node});
    const PageId end = used.first + std::min(used.count + 1, geometry.pages_per_slice);
    for (PageId id = std::max(used.first, PageId{1}); id < end; ++id) {
      count += pages_.protection(id) != pages_.protection(PageId{raw(id) - 1});
    }
  }
  return count;
}

}  // namespace cojvm::hlrc
