#include "dsm/address_space.hpp"

#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <cstring>
#include <memory>

#include "base/check.hpp"
#include "base/heap_sizes.hpp"

namespace cojvm::dsm {
namespace {

hlrc::Geometry geometry_for(unsigned nodes, std::uint64_t max_heap_bytes, std::uint64_t reservable_bytes) {
  if (max_heap_bytes > base::largest_heap_bytes(nodes)) {
    base::fatal("-Xmx is too large: the limit with {} node(s) is {} GB", nodes, base::largest_heap_bytes(nodes) >> 30);
  }
  const std::uint64_t slice_bytes = base::slice_bytes(nodes, max_heap_bytes, reservable_bytes);
  return {static_cast<std::uint16_t>(nodes), kPageBytes, static_cast<std::uint32_t>(slice_bytes / kPageBytes),
          kHeapBase};
}

[[noreturn]] void fail_to_reserve(std::size_t bytes) {
  base::fatal("cannot reserve {} GB of address space for the heap ({}): lower -Xmx", bytes >> 30, std::strerror(errno));
}

std::uint8_t* map(std::uintptr_t address, std::size_t bytes, int protection, int flags, int file) {
  if (address != 0) flags |= MAP_FIXED_NOREPLACE;
  void* memory = mmap(reinterpret_cast<void*>(address), bytes, protection, flags | MAP_NORESERVE, file, 0);
  if (memory == MAP_FAILED) fail_to_reserve(bytes);
  madvise(memory, bytes, MADV_DONTDUMP);
  return static_cast<std::uint8_t*>(memory);
}

/// -1 if the limit on file sizes forbids it. Anonymous memory then does the same, but cannot tell where it has holes.
int create_memory_file(std::size_t bytes) {
  if (rlimit limit{}; getrlimit(RLIMIT_FSIZE, &limit) == 0 && limit.rlim_cur < bytes) return -1;
  const int file = memfd_create("cojvm-heap", MFD_CLOEXEC);
  if (file < 0 || ftruncate(file, static_cast<off_t>(bytes)) != 0)
    base::fatal("cannot create the heap's memory file: {}", std::strerror(errno));
  return file;
}

/// A second view of shared memory, without protection.
std::uint8_t* map_again(std::uint8_t* first_view, std::size_t bytes) {
  void* view = mremap(first_view, 0, bytes, MREMAP_MAYMOVE);
  if (view == MAP_FAILED || mprotect(view, bytes, PROT_READ | PROT_WRITE) != 0) fail_to_reserve(bytes);
  return static_cast<std::uint8_t*>(view);
}

/// The same for a file, at an address that suits huge pages.
std::uint8_t* map_aligned(int file, std::size_t bytes) {
  std::size_t room = bytes + HugePages::kBytes;
  void* start = map(0, room, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1);
  std::align(HugePages::kBytes, bytes, start, room);
  if (mmap(start, bytes, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_FIXED | MAP_NORESERVE, file, 0) == MAP_FAILED)
    fail_to_reserve(bytes);
  madvise(start, bytes, MADV_DONTDUMP);
  return static_cast<std::uint8_t*>(start);
}

bool is_second_view(const std::uint8_t* view) { return reinterpret_cast<std::uintptr_t>(view) != kHeapBase; }

}  // namespace

std::optional<AddressSpace::Keys> AddressSpace::allocate_keys() {
  const Keys keys{pkey_alloc(0, PKEY_DISABLE_ACCESS), pkey_alloc(0, PKEY_DISABLE_WRITE)};
  if (keys.no_access < 0 || keys.read_only < 0) return std::nullopt;
  return keys;
}

AddressSpace::AddressSpace(const base::Options& options, NodeId self, std::uint64_t reservable_bytes)
    : geometry_(geometry_for(options.nodes, options.max_heap_bytes, reservable_bytes)),
      keys_(options.nodes > 1 && !options.stress.tiny_page_cache ? allocate_keys() : std::nullopt) {
  const std::size_t bytes = whole().size();
  if (options.nodes == 1 || keys_) {
    writable_view_ = map(kHeapBase, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1);
    if (keys_)
      *writable_view_ = 0;  // The kernel rejoins only those parts of a mapping that were split after its first use.
    madvise(writable_view_, bytes, keys_ ? MADV_NOHUGEPAGE : MADV_HUGEPAGE);
    if (!keys_) return;
    // A huge page would keep its evicted parts in memory.
    if (options.cache_bytes == 0) {
      madvise(writable(geometry_.first_page_of(self)), slice_of(self).size(), MADV_HUGEPAGE);
      huge_copies_.emplace(whole(), slice_of(self));
    }
    protect(pages_of(whole()), hlrc::Protection::none);
    protect(pages_of(slice_of(self)), hlrc::Protection::write);
    return;
  }
  file_ = create_memory_file(bytes);
  std::uint8_t* const first_view =
      map(kHeapBase, bytes, PROT_NONE, MAP_SHARED | (file_ < 0 ? MAP_ANONYMOUS : 0), file_);
  writable_view_ = file_ < 0 ? map_again(first_view, bytes) : map_aligned(file_, bytes);
  if (file_ >= 0 && options.cache_bytes == 0 && !options.stress.tiny_page_cache)
    huge_pages_.emplace(writable_view_, bytes);
  protect(pages_of(slice_of(self)), hlrc::Protection::write);
}

AddressSpace::~AddressSpace() {
  munmap(reinterpret_cast<void*>(kHeapBase), whole().size());
  if (is_second_view(writable_view_)) munmap(writable_view_, whole().size());
  if (file_ >= 0) close(file_);
}

void AddressSpace::set_privileged(bool privileged) const {
  if (!keys_) return;
  pkey_set(keys_->no_access, privileged ? 0 : PKEY_DISABLE_ACCESS);
  pkey_set(keys_->read_only, privileged ? 0 : PKEY_DISABLE_WRITE);
}

void AddressSpace::protect(hlrc::PageRun run, hlrc::Protection protection) const {
  const AddressRange range = range_of(run);
  auto* const start = reinterpret_cast<void*>(range.begin);
  const std::size_t index = raw(protection);
  const int result =
      keys_ ? pkey_mprotect(start, range.size(), PROT_READ | PROT_WRITE,
                            std::array{keys_->no_access, keys_->read_only, 0}[index])
            : mprotect(start, range.size(), std::array{PROT_NONE, PROT_READ, PROT_READ | PROT_WRITE}[index]);
  if (result != 0) base::fatal("cannot protect heap pages ({}): raise vm.max_map_count", std::strerror(errno));
}

// Reading untouched anonymous memory gives it no memory anyway.
bool AddressSpace::is_untouched(hlrc::PageId page) const {
  if (file_ < 0) return false;
  const auto offset = static_cast<off_t>(raw(page) * kPageBytes);
  const off_t data = lseek(file_, offset, SEEK_DATA);
  return data < 0 ? errno == ENXIO : data >= offset + static_cast<off_t>(kPageBytes);
}

void AddressSpace::drop(hlrc::PageRun run) {
  if (huge_pages_) huge_pages_->on_dropped(run);
  const int advice = is_second_view(writable_view_) ? MADV_REMOVE : MADV_DONTNEED;
  const int result = madvise(writable(run.first), run.count * kPageBytes, advice);
  COJVM_CHECK(result == 0, "cannot free heap pages: {}", std::strerror(errno));
}

void AddressSpace::unmap_second_view() const {
  if (is_second_view(writable_view_)) madvise(writable_view_, whole().size(), MADV_DONTNEED);
}

}  // namespace cojvm::dsm
