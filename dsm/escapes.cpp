#include "dsm/escapes.hpp"

namespace cojvm::dsm {

std::pair<std::uint8_t&, std::uint8_t> Escapes::bit_of(std::uintptr_t address) const {
  const std::size_t index = (address - slice_.begin) / kBytesPerBit;
  return {is_listed_[index / 8], 1U << index % 8};
}

inline void Escapes::note(std::uintptr_t address) {
  if (!slice_.contains(address)) return;
  const auto [byte, bit] = bit_of(address);
  if ((byte & bit) != 0) return;
  byte |= bit;
  addresses_.push_back(address);
}

void Escapes::note_words(std::span<const std::uintptr_t> words) {
  for (const std::uintptr_t word : words) note(word);
}

void Escapes::note_message(base::ByteView bytes) {
  for (std::size_t start = 0; start + sizeof(std::uintptr_t) <= bytes.size(); ++start) {
    std::uintptr_t word = 0;
    std::memcpy(&word, &bytes[start], sizeof(word));
    note(word);
  }
}

std::size_t Escapes::forget(std::size_t first, std::size_t end, const std::function<bool(std::uintptr_t)>& is_dead) {
  const auto last = addresses_.begin() + std::min(end, addresses_.size());
  const auto kept_end = std::remove_if(addresses_.begin() + first, last, [&](std::uintptr_t address) {
    if (!is_dead(address)) return false;
    const auto [byte, bit] = bit_of(address);
    byte &= ~bit;
    return true;
  });
  const auto rest = addresses_.erase(kept_end, last);
  return rest - addresses_.begin();
}

}  // namespace cojvm::dsm
