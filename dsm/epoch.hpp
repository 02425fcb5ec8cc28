#pragma once

#include <atomic>
#include <cstdint>

namespace cojvm::dsm {

/// Goes up before each acquire completes, and many times a second. A copy of another node's memory that the page
/// protocol knows nothing of may be used for as long as this stays what it was before the copy was asked for.
inline std::atomic<std::uint64_t> epoch{1};

}  // namespace cojvm::dsm
