#include "hlrc/diff.hpp"

#include <emmintrin.h>

#include <array>
#include <bit>

namespace cojvm::hlrc {
namespace {

constexpr unsigned kGroupSlots = 64;
constexpr std::uint16_t kEndMark = 0xffff;
constexpr std::uint64_t kWholeGroup = ~std::uint64_t{0};

template <typename Body>
auto with_slot_type(PageKind kind, Body body) {
  COJVM_CHECK(kind != PageKind::unused, "a diff for a page that holds nothing");
  if (kind == PageKind::bytes1) return body(std::uint8_t{});
  if (kind == PageKind::bytes2) return body(std::uint16_t{});
  if (kind == PageKind::bytes4) return body(std::uint32_t{});
  return body(std::uint64_t{});
}

template <typename Slot>
void store_whole(Slot* slot, const std::uint8_t* source) {
  Slot value;
  std::memcpy(&value, source, sizeof(Slot));
  __atomic_store_n(slot, value, __ATOMIC_RELAXED);
}

template <typename Slot>
std::uint64_t changed_slots(const Slot* now, const Slot* before) {
  alignas(__m128i) std::array<std::int8_t, kGroupSlots> differs;
  for (unsigned slot = 0; slot < kGroupSlots; ++slot) differs[slot] = now[slot] != before[slot] ? -1 : 0;
  std::uint64_t mask = 0;
  for (unsigned slot = 0; slot < kGroupSlots; slot += sizeof(__m128i)) {
    mask |= static_cast<std::uint64_t>(_mm_movemask_epi8(*reinterpret_cast<const __m128i*>(&differs[slot]))) << slot;
  }
  return mask;
}

/// The slots of a group in which only one half has changed.
struct Halves {
  std::uint64_t low = 0;
  std::uint64_t high = 0;
};

Halves changed_halves(const std::uint8_t* now, const std::uint8_t* before, std::uint64_t changed) {
  Halves halves;
  for (; changed != 0; changed &= changed - 1) {
    const int slot = std::countr_zero(changed);
    const std::uint64_t difference =
        reinterpret_cast<const std::uint64_t*>(now)[slot] ^ reinterpret_cast<const std::uint64_t*>(before)[slot];
    if (difference >> 32 == 0) halves.low |= std::uint64_t{1} << slot;
    if (difference << 32 == 0) halves.high |= std::uint64_t{1} << slot;
  }
  return halves;
}

/// Leaves out the slots that are not split.
Halves read_halves(base::WireReader& in, unsigned group, const SplitSlots& split_slots) {
  const auto [low, high] = in.get<Halves>();
  const std::uint64_t split = (low | high) != 0 ? split_slots(group * kGroupSlots, low | high) : 0;
  return {low & split, high & split};
}

}  // namespace

DiffSummary write_diff(const Geometry& geometry, PageId id, PageKind kind, const std::uint8_t* page,
                       const std::uint8_t* twin, base::WireWriter& out) {
  return with_slot_type(kind, [&]<typename Slot>(Slot) {
    constexpr std::size_t kGroupBytes = kGroupSlots * sizeof(Slot);
    DiffSummary summary;
    for (std::size_t offset = 0; offset < geometry.page_bytes; offset += kGroupBytes) {
      if (std::memcmp(page + offset, twin + offset, kGroupBytes) == 0) continue;
      const auto* now = reinterpret_cast<const Slot*>(page + offset);
      const std::uint64_t mask = changed_slots(now, reinterpret_cast<const Slot*>(twin + offset));
      std::array<Slot, kGroupSlots> packed;
      unsigned count = 0;
      if (mask == kWholeGroup) {
        count = kGroupSlots;
      } else {
        for (std::uint64_t rest = mask; rest != 0; rest &= rest - 1) packed[count++] = now[std::countr_zero(rest)];
      }
      const Slot* values = mask == kWholeGroup ? now : packed.data();
      if (kind == PageKind::references) {
        for (unsigned i = 0; i < count; ++i) summary.carries_references |= geometry.may_be_reference(values[i]);
      }
      if (!summary.changed) out.put(id);
      summary.changed = true;
      out.put(static_cast<std::uint16_t>(offset / kGroupBytes)).put(mask);
      if (kind == PageKind::references) out.put(changed_halves(page + offset, twin + offset, mask));
      out.append(values, count * sizeof(Slot));
    }
    if (summary.changed) out.put(kEndMark);
    return summary;
  });
}

void write_empty_diffs(PageRun pages, base::WireWriter& out) {
  for (PageId id = pages.first; id < pages.end(); ++id) out.put(id).put(kEndMark);
}

bool skip_empty_diff(base::WireReader& in) {
  if (base::WireReader(in).get<std::uint16_t>() != kEndMark) return false;
  in.take(sizeof(kEndMark));
  return true;
}

void apply_diff(const Geometry& geometry, PageId id, PageKind kind, std::uint8_t* page, base::WireReader& in,
                const SplitSlots& split_slots, std::vector<ReferenceStore>& deferred) {
  with_slot_type(kind, [&]<typename Slot>(Slot) {
    constexpr std::size_t kGroupBytes = kGroupSlots * sizeof(Slot);
    for (auto group = in.get<std::uint16_t>(); group != kEndMark; group = in.get<std::uint16_t>()) {
      COJVM_CHECK(group < geometry.page_bytes / kGroupBytes, "a diff reaches beyond page {}", raw(id));
      auto mask = in.get<std::uint64_t>();
      const Halves halves = kind == PageKind::references ? read_halves(in, group, split_slots) : Halves{};
      const std::uint8_t* source = in.take(std::popcount(mask) * sizeof(Slot)).data();
      auto* words = reinterpret_cast<std::uint64_t*>(page + group * kGroupBytes);
      if (mask == kWholeGroup && kind != PageKind::references) {
        for (std::size_t word = 0; word < kGroupBytes / 8; ++word) store_whole(words + word, source + word * 8);
        continue;
      }
      for (; mask != 0; mask &= mask - 1, source += sizeof(Slot)) {
        const int slot = std::countr_zero(mask);
        std::uint64_t value = 0;
        std::memcpy(&value, source, sizeof(Slot));
        if (((halves.low | halves.high) >> slot & 1) != 0) {
          const std::size_t half = halves.high >> slot & 1;
          store_whole(reinterpret_cast<std::uint32_t*>(words + slot) + half, source + half * sizeof(std::uint32_t));
        } else if (kind == PageKind::references && geometry.may_be_reference(value)) {
          deferred.push_back({id, words + slot, value});
        } else {
          store_whole(reinterpret_cast<Slot*>(words) + slot, source);
        }
      }
    }
  });
}

}  // namespace cojvm::hlrc
