#pragma once

#include <thread>

namespace cojvm::dsm {

/// Starts a thread that keeps turning the fully used, evenly protected parts of the heap's memory file into huge pages.
/// The kernel does not do that for shared memory by default, and loops over large arrays then wait for the TLB.
std::jthread start_huge_page_collapser(int heap_file);

}  // namespace cojvm::dsm
