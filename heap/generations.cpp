// What a collection does to the side tables before it marks.

#include <algorithm>
#include <span>

#include "heap/space.hpp"

namespace cojvm::heap {
namespace {

using dsm::AddressRange;
using dsm::kPageBytes;

/// Reading leaves an untouched part of the table without memory.
bool has_dirty_cards(std::uintptr_t page) {
  const auto* words = reinterpret_cast<const std::uint64_t*>(&card_at(page));
  std::uint64_t any = 0;
  for (const std::uint64_t word : std::span(words, kPageBytes / kCardBytes / sizeof(*words))) any |= word;
  return any != 0;
}

/// Only those that lie wholly inside.
void clean_cards(AddressRange range) {
  Card* first = &card_at(range.begin + kCardBytes - 1);
  std::fill(first, std::max(first, &card_at(range.end)), Card::clean);
}

void append_dirty_cards(std::uintptr_t page, std::vector<AddressRange>& dirty) {
  for (std::uintptr_t card = page; card < page + kPageBytes; card += kCardBytes) {
    if (card_at(card) == Card::clean) continue;
    if (card == page || card_at(card - kCardBytes) == Card::clean) dirty.push_back({card, card});
    dirty.back().end += kCardBytes;
  }
}

}  // namespace

std::vector<AddressRange> Space::take_dirty_cards() {
  for (const YoungRange& young : young_) {
    if (young.old_bytes == 0 && content_at(young.range.begin) == Content::references) clean_cards(young.range);
  }
  std::vector<AddressRange> dirty;
  for (std::uintptr_t page = slice_.begin; page < pool_.high_water(); page += kPageBytes) {
    if (!has_dirty_cards(page)) continue;
    if (content_at(page) == Content::references) append_dirty_cards(page, dirty);
    clean_cards({page, page + kPageBytes});
  }
  return dirty;
}

void Space::unmark_all() {
  for (std::uintptr_t page = slice_.begin; page < pool_.high_water(); page += kPageBytes) {
    if (has_dirty_cards(page)) clean_cards({page, page + kPageBytes});
    const PageInfo& info = page_at(page);
    if (info.use == PageUse::large_object && info.pages_before == 0) {
      granule_at(page + info.front_padding) = Granule::object;
    } else if (info.use == PageUse::small_objects) {
      for (Granule& granule : std::span(&granule_at(page), kPageBytes / kGranuleBytes))
        granule = granule == Granule::marked_object ? Granule::object : granule;
    }
  }
}

}  // namespace cojvm::heap
