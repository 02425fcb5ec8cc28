#include "heap/verifier.hpp"

#include <algorithm>
#include <map>

namespace cojvm::heap {

using dsm::AddressRange;
using dsm::kPageBytes;

namespace {

std::size_t bytes_of(const Object* object, const Shape& shape) {
  return shape.trailing_offset() + std::size_t{kSlotBytes} * shape.trailing_count(object);
}

void visit_slots(Object* object, const Shape& shape, const std::function<void(const std::uintptr_t&)>& visit) {
  for (const std::uint32_t offset : shape.reference_offsets) visit(object->at<std::uintptr_t>(offset));
  for (std::size_t offset = shape.trailing_offset(); offset < bytes_of(object, shape); offset += kSlotBytes)
    visit(object->at<std::uintptr_t>(offset));
  if (shape.strength != ReferenceStrength::none) visit(object->at<std::uintptr_t>(shape.referent_offset));
}

}  // namespace

std::size_t Verifier::count_starts(AddressRange range) const {
  const std::span granules(&space_.granule_at(range.begin), range.size() / kGranuleBytes);
  return granules.size() - std::ranges::count(granules, Granule::nothing);
}

Flaw Verifier::check_layout() const {
  const AddressRange touched = space_.touched_part();
  for (std::uintptr_t page = touched.begin + kPageBytes; page < touched.end; page += kPageBytes) {
    if (const Flaw flaw = check_page(page)) return fmt::format("the page at {:#x} {}", page, *flaw);
  }
  std::vector<AddressRange> on_offer;
  for (std::size_t kind = 0; kind < kContentKinds; ++kind) {
    for (const std::vector<Space::Hole>& bucket : space_.holes_[kind]) {
      for (const Space::Hole& hole : bucket) {
        if (Flaw flaw = check_hole(static_cast<Content>(kind), hole.range)) return flaw;
        on_offer.push_back(hole.range);
      }
    }
    for (const std::vector<Sieve>& bucket : space_.sieves_[kind]) {
      for (const Sieve& sieve : bucket) {
        if (Flaw flaw = check_sieve(static_cast<Content>(kind), sieve)) return flaw;
        on_offer.push_back(sieve.range);
      }
    }
  }
  std::ranges::sort(on_offer, {}, &AddressRange::begin);
  const auto overlap = [](AddressRange lower, AddressRange upper) { return lower.end > upper.begin; };
  const auto twice = std::ranges::adjacent_find(on_offer, overlap);
  if (twice != on_offer.end()) return fmt::format("the memory at {:#x} is on offer twice", twice[1].begin);
  return std::nullopt;
}

Flaw Verifier::check_swept() const {
  const AddressRange touched = space_.touched_part();
  const std::span granules(&space_.granule_at(touched.begin), touched.size() / kGranuleBytes);
  const auto unmarked = std::ranges::find(granules, Granule::object);
  if (unmarked == granules.end()) return check_layout();
  return fmt::format("the object at {:#x} is neither marked nor freed",
                     touched.begin + (unmarked - granules.begin()) * kGranuleBytes);
}

Flaw Verifier::check_page(std::uintptr_t page) const {
  using PageUse = Space::PageUse;
  const Space::PageInfo& info = space_.page_at(page);
  const Space::PageInfo& previous = space_.page_at(page - kPageBytes);
  if (space_.pool_.is_free(page) != (info.use == PageUse::free)) return "is both free and in use, or neither";

  if (info.use == PageUse::small_objects) {
    const bool continues_run = previous.use == info.use && previous.content == info.content;
    if (!continues_run && space_.granule_at(page) == Granule::nothing) return "begins with neither an object nor a gap";
    return std::nullopt;
  }
  const std::size_t starts = count_starts({page, page + kPageBytes});
  if (info.use == PageUse::large_object && info.pages_before == 0) {
    const bool is_sound = starts == 1 && starts_object(space_.granule_at(page + info.front_padding));
    return is_sound ? Flaw() : "does not begin with one large object";
  }
  if (starts != 0) return "is free or inside a large object, but something starts in it";
  if (info.use == PageUse::free) return std::nullopt;
  const bool continues_object = previous.use == info.use && previous.pages_before + 1 == info.pages_before;
  return continues_object ? Flaw() : "is cut off from the start of its large object";
}

Flaw Verifier::check_hole(Content content, AddressRange hole) const {
  for (std::uintptr_t page = page_floor(hole.begin); page < hole.end; page += kPageBytes) {
    const Space::PageInfo& info = space_.page_at(page);
    if (info.use != Space::PageUse::small_objects || info.content != content) {
      return fmt::format("the hole at {:#x} lies in a page of another kind", hole.begin);
    }
  }
  if (space_.granule_at(hole.begin) != Granule::gap || count_starts(hole) != 1) {
    return fmt::format("the hole at {:#x} is not empty", hole.begin);
  }
  return std::nullopt;
}

Flaw Verifier::check_sieve(Content content, const Sieve& sieve) const {
  std::size_t free_bytes = 0;
  for (AddressRange rest = sieve.range; rest.size() != 0;) {
    const AddressRange hole = space_.first_hole_in(rest);
    if (hole.size() == 0) break;
    if (Flaw flaw = check_hole(content, hole)) return flaw;
    free_bytes += hole.size();
    rest.begin = hole.end;
  }
  if (free_bytes == sieve.free_bytes) return std::nullopt;
  return fmt::format("the sieve at {:#x} has {} bytes free, not {}", sieve.range.begin, free_bytes, sieve.free_bytes);
}

// Pages of primitives are left alone: their home may have moved, and reading them would fetch them.
Flaw Verifier::check_marked_objects(Client& client, const ObjectCheck& check) const {
  const AddressRange touched = space_.touched_part();
  for (std::uintptr_t page = touched.begin; page < touched.end; page += kPageBytes) {
    if (space_.content_at(page) != Content::references) continue;
    for (std::uintptr_t address = page; address < page + kPageBytes; address += kGranuleBytes) {
      if (space_.granule_at(address) != Granule::marked_object) continue;
      const std::uintptr_t start = space_.find_object(address);  // A large one starts in the middle of its granule.
      auto* object = reinterpret_cast<Object*>(start);
      const std::uint32_t id = raw(object->class_id);
      const bool has_class = id != 0 && id < kMaxClassIds;
      const Flaw flaw = has_class ? check(object, client.shape_of(object->class_id)) : "has no class";
      if (flaw) return fmt::format("the object at {:#x}, of class {}, {}", start, id, *flaw);
    }
  }
  return std::nullopt;
}

Flaw Verifier::check_marks(Client& client, AddressRange heap) const {
  return check_marked_objects(client,
                              [&](Object* object, const Shape& shape) { return check_object(object, shape, heap); });
}

Flaw Verifier::check_cards(Client& client, const std::function<std::vector<std::uintptr_t>()>& escaped) const {
  std::map<std::uintptr_t, Object*> holders;  // By the young objects that no card leads to.
  Flaw flaw = check_marked_objects(client, [&](Object* object, const Shape& shape) {
    visit_slots(object, shape, [&](const std::uintptr_t& slot) {
      const std::uintptr_t reference = slot;
      const bool is_young = space_.slice().contains(reference) && space_.granule_at(reference) == Granule::object;
      if (is_young && card_at(reinterpret_cast<std::uintptr_t>(&slot)) == Card::clean) holders[reference] = object;
    });
    return Flaw();
  });
  if (flaw || holders.empty()) return flaw;
  for (const std::uintptr_t address : escaped()) holders.erase(space_.find_object(address));
  if (holders.empty()) return std::nullopt;
  const auto [young, holder] = *holders.begin();
  return fmt::format("the old object at {}, of class {}, refers to the young one at {:#x} without a dirty card",
                     static_cast<void*>(holder), raw(holder->class_id), young);
}

Flaw Verifier::check_object(Object* object, const Shape& shape, AddressRange heap) const {
  if (shape.content != Content::references) return "holds primitives, in a page of references";
  const auto address = reinterpret_cast<std::uintptr_t>(object);
  const std::uintptr_t last_byte = address + bytes_of(object, shape) - 1;
  if (!space_.slice().contains(last_byte) || space_.find_object(last_byte) != address)
    return "is longer than its place";

  std::uintptr_t stray = 0;
  const auto check = [&](std::uintptr_t reference) {
    const bool is_own = space_.slice().contains(reference);
    const bool is_live = is_own ? space_.granule_at(reference) == Granule::marked_object : heap.contains(reference);
    if (reference != 0 && !is_live) stray = reference;
  };
  visit_slots(object, shape, check);
  check(reinterpret_cast<std::uintptr_t>(shape.anchor));
  if (stray != 0) return fmt::format("refers to {:#x}, where no marked object starts", stray);
  return std::nullopt;
}

}  // namespace cojvm::heap
