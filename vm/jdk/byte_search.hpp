#pragma once

// Comparing and searching memory. Most of it is a few bytes of a string, so the way there counts as much as the pace.
// Nothing is read beyond the given bytes: the next page may be on another node.

#include <emmintrin.h>

#include <bit>
#include <cstdint>
#include <cstring>
#include <span>

namespace cojvm::vm::jdk {

inline constexpr std::size_t kVectorBytes = sizeof(__m128i);

template <typename T>
T load_unaligned(const void* place) {
  T value;
  std::memcpy(&value, place, sizeof value);
  return value;
}

/// The offset of the first byte that differs, or else `bytes`.
inline std::size_t first_difference(const std::uint8_t* one, const std::uint8_t* other, std::size_t bytes) {
  std::size_t at = 0;
  for (; at + kVectorBytes <= bytes; at += kVectorBytes) {
    const auto same = static_cast<std::uint16_t>(
        _mm_movemask_epi8(_mm_cmpeq_epi8(load_unaligned<__m128i>(one + at), load_unaligned<__m128i>(other + at))));
    if (same != UINT16_MAX) return at + std::countr_one(same);
  }
  for (; at + sizeof(std::uint32_t) <= bytes; at += sizeof(std::uint32_t)) {
    const std::uint32_t changed = load_unaligned<std::uint32_t>(one + at) ^ load_unaligned<std::uint32_t>(other + at);
    if (changed != 0) return at + std::countr_zero(changed) / 8;
  }
  while (at < bytes && one[at] == other[at]) ++at;
  return at;
}

/// For one to two words.
template <typename Word>
bool have_same_ends(const std::uint8_t* one, const std::uint8_t* other, std::size_t bytes) {
  const auto changed = [&](std::size_t at) {
    return load_unaligned<Word>(one + at) ^ load_unaligned<Word>(other + at);
  };
  return (changed(0) | changed(bytes - sizeof(Word))) == 0;
}

inline bool are_same(const std::uint8_t* one, const std::uint8_t* other, std::size_t bytes) {
  if (bytes > 2 * sizeof(std::uint64_t)) return std::memcmp(one, other, bytes) == 0;
  if (bytes >= sizeof(std::uint64_t)) return have_same_ends<std::uint64_t>(one, other, bytes);
  if (bytes >= sizeof(std::uint32_t)) return have_same_ends<std::uint32_t>(one, other, bytes);
  if (bytes >= sizeof(std::uint16_t)) return have_same_ends<std::uint16_t>(one, other, bytes);
  return bytes == 0 || *one == *other;
}

/// The first place of a word that is not empty, or null. memmem prepares for longer than most searches take, so this
/// picks out the places where the word's two ends fit.
inline const std::uint8_t* find_bytes(std::span<const std::uint8_t> text, std::span<const std::uint8_t> word) {
  if (word.size() > text.size()) return nullptr;
  const std::uint8_t* at = text.data();
  const std::uint8_t* const end = at + text.size() - word.size() + 1;
  const auto fits = [&](std::size_t index) {
    return _mm_cmpeq_epi8(load_unaligned<__m128i>(at + index), _mm_set1_epi8(static_cast<char>(word[index])));
  };
  for (; at + kVectorBytes <= end; at += kVectorBytes) {
    unsigned places = _mm_movemask_epi8(_mm_and_si128(fits(0), fits(word.size() - 1)));
    for (; places != 0; places &= places - 1) {
      if (are_same(at + std::countr_zero(places), word.data(), word.size())) return at + std::countr_zero(places);
    }
  }
  for (; at < end; ++at) {
    if (*at == word.front() && are_same(at, word.data(), word.size())) return at;
  }
  return nullptr;
}

}  // namespace cojvm::vm::jdk
