#include "heap/split_slots.hpp"

#include <algorithm>
#include <bit>

namespace cojvm::heap {

// This runs while the node allocates or collects. But an object that another node has written has escaped, so it stays
// where it is and keeps its class, and neither allocating nor sweeping changes where the side tables say that it
// starts.
std::uint64_t find_split_slots(const Space& space, Client& client, std::uintptr_t first, std::uint64_t slots,
                               const dsm::HomeReader& bytes_at) {
  std::uint64_t split = 0;
  dsm::AddressRange object;
  const Shape* shape = nullptr;
  for (; slots != 0; slots &= slots - 1) {
    const int index = std::countr_zero(slots);
    const std::uintptr_t slot = first + std::size_t{kSlotBytes} * index;
    if (shape == nullptr || !object.contains(slot)) {
      const std::uintptr_t start = space.find_object(slot);
      COJVM_CHECK(start != 0, "another node has written to {:#x}, where there is no object", slot);
      const auto* header = reinterpret_cast<const Object*>(bytes_at(start));
      shape = &client.shape_of(header->class_id);
      object = {start, start + shape->trailing_offset() + std::size_t{kSlotBytes} * shape->trailing_count(header)};
    }
    if (std::ranges::binary_search(shape->split_offsets, slot - object.begin)) split |= std::uint64_t{1} << index;
  }
  return split;
}

hlrc::SplitMap split_map_of(const Space& space, Client& client, std::uintptr_t page) {
  constexpr std::size_t kBits = 64;
  const dsm::AddressRange range{page, page + dsm::kPageBytes};
  hlrc::SplitMap map(range.size() / kSlotBytes / kBits);
  const auto add_object = [&](std::uintptr_t start) {
    if (start == 0 || !starts_object(space.granule_at(start))) return;
    for (const auto offset : client.shape_of(reinterpret_cast<const Object*>(start)->class_id).split_offsets) {
      const std::size_t slot = (start + offset - page) / kSlotBytes;
      if (range.contains(start + offset)) map[slot / kBits] |= std::uint64_t{1} << slot % kBits;
    }
  };
  add_object(space.find_object(page));
  for (std::uintptr_t granule = page + kGranuleBytes; granule < range.end; granule += kGranuleBytes) {
    // A large object starts inside its granule.
    if (starts_object(space.granule_at(granule))) add_object(space.find_object(granule));
  }
  return map;
}

}  // namespace cojvm::heap
