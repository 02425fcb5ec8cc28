#pragma once

// The card table has a byte for each card of the heap. Whoever stores a reference in the heap dirties the card of the
// slot, with no safepoint in between, so that a young collection finds the old objects that may refer to young ones.
// Storing null needs no card, and neither does storing in an object that has met no safepoint since its allocation.
//
// The table lies where shifting an address of the heap leads, so generated code needs two instructions:
//
//     shr slot, kCardShift
//     mov byte [slot], Card::dirty

#include <cstddef>
#include <cstdint>

namespace cojvm::heap {

enum class Card : std::uint8_t { clean, dirty };

inline constexpr unsigned kCardShift = 8;
inline constexpr std::size_t kCardBytes = std::size_t{1} << kCardShift;
/// The address sanitizer keeps the low addresses for itself. It never runs with generated code.
inline constexpr std::uintptr_t kCardTable = __has_feature(address_sanitizer) ? 0x3000'0000'0000 : 0;

/// Only addresses of the heap have cards, those of all nodes' slices.
inline Card& card_at(std::uintptr_t address) { return *reinterpret_cast<Card*>(kCardTable + (address >> kCardShift)); }

inline void dirty_card(const void* slot) { card_at(reinterpret_cast<std::uintptr_t>(slot)) = Card::dirty; }

/// For stores in many slots.
inline void dirty_cards(const void* first_slot, std::size_t bytes) {
  if (bytes == 0) return;
  const auto begin = reinterpret_cast<std::uintptr_t>(first_slot);
  const Card* last = &card_at(begin + bytes - 1);
  for (Card* card = &card_at(begin); card <= last; ++card) *card = Card::dirty;
}

/// Gives a heap that ends there its cards. The table lasts as long as the process.
void reserve_cards(std::uintptr_t heap_end);

}  // namespace cojvm::heap
