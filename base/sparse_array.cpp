#include "base/sparse_array.hpp"

#include <sys/mman.h>

#include <cerrno>
#include <cstring>

#include "base/check.hpp"

namespace cojvm::base {

void* reserve_zeroed(std::size_t bytes) {
  void* memory = mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (memory == MAP_FAILED) {
    fatal("cannot reserve {} MB of address space ({}): lower -Xmx", bytes >> 20, std::strerror(errno));
  }
  madvise(memory, bytes, MADV_DONTDUMP);
  return memory;
}

void unreserve(void* memory, std::size_t bytes) { munmap(memory, bytes); }

void release_pages(void* memory, std::size_t bytes) { madvise(memory, bytes, MADV_DONTNEED); }

}  // namespace cojvm::base
