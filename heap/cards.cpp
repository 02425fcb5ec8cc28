#include "heap/cards.hpp"

#include <sys/mman.h>

#include <cerrno>
#include <cstring>

#include "base/check.hpp"
#include "heap/page_pool.hpp"

namespace cojvm::heap {

void reserve_cards(std::uintptr_t heap_end) {
  const auto page_of_card = [](std::uintptr_t address) {
    return page_ceiling(reinterpret_cast<std::uintptr_t>(&card_at(address)));
  };
  static std::uintptr_t reserved_end = page_of_card(dsm::kHeapBase);
  const std::uintptr_t end = page_of_card(heap_end);
  if (end <= reserved_end) return;
  const std::size_t bytes = end - reserved_end;
  void* cards = mmap(reinterpret_cast<void*>(reserved_end), bytes, PROT_READ | PROT_WRITE,
                     MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | MAP_FIXED_NOREPLACE, -1, 0);
  if (cards == MAP_FAILED) {
    base::fatal("cannot reserve {} MB of address space ({}): lower -Xmx", bytes >> 20, std::strerror(errno));
  }
  madvise(cards, bytes, MADV_DONTDUMP);
  reserved_end = end;
}

}  // namespace cojvm::heap
