#pragma once

#include "heap/space.hpp"

namespace cojvm::heap {

/// The heap's dsm::SplitFinder.
std::uint64_t find_split_slots(const Space& space, Client& client, std::uintptr_t first, std::uint64_t slots,
                               const dsm::HomeReader& bytes_at);

/// For the collector, of a page of references just after a sweep.
hlrc::SplitMap split_map_of(const Space& space, Client& client, std::uintptr_t page);

}  // namespace cojvm::heap
