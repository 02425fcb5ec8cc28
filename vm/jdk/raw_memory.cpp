#include "vm/jdk/raw_memory.hpp"

#include <sys/uio.h>
#include <unistd.h>

#include "dsm/epoch.hpp"
#include "vm/runtime/cluster/calls.hpp"

namespace cojvm::vm::jdk {
namespace {

using dsm::kPageBytes;

constexpr std::size_t kPieceBytes = 64 << 10;
constexpr std::size_t kCachedPages = 512;

base::Bytes read_piece(JavaThread& /*thread*/, const std::uint8_t* from, std::size_t count) {
  return {from, from + count};
}

void write_piece(JavaThread& /*thread*/, std::uint8_t* to, const base::Bytes& bytes) { std::ranges::copy(bytes, to); }

/// As many of the pages as can be read. The kernel copies them, so that a guess cannot fault.
base::Bytes read_pages(JavaThread& /*thread*/, std::uintptr_t first, std::size_t count) {
  std::vector<iovec> pages(count);
  for (std::size_t index = 0; index < count; ++index)
    pages[index] = {reinterpret_cast<void*>(first + index * kPageBytes), kPageBytes};
  base::Bytes bytes(count * kPageBytes);
  const iovec into{bytes.data(), bytes.size()};
  bytes.resize(std::max<ssize_t>(process_vm_readv(getpid(), &into, 1, pages.data(), count, 0), 0));
  return bytes;
}

class PageCache {
 public:
  /// Null if the page cannot be read.
  const std::uint8_t* bytes_of(JavaThread& thread, std::uintptr_t page) {
    const Slot& slot = slot_for(page);
    const bool is_current = slot.page == page && slot.epoch == dsm::epoch.load(std::memory_order_acquire);
    return is_current || fetch(thread, page) ? slot.bytes.data() : nullptr;
  }

 private:
  struct Slot {
    std::uintptr_t page = 0;
    std::uint64_t epoch = 0;
    base::Bytes bytes;
  };

  Slot& slot_for(std::uintptr_t page) { return slots_[page / kPageBytes % kCachedPages]; }

  // A reader that goes on where the last fetch ended gets twice as much.
  [[gnu::noinline]] bool fetch(JavaThread& thread, std::uintptr_t page) {
    const std::size_t wanted = page == last_.end ? std::clamp(2 * last_.size(), kPageBytes, kPieceBytes) : kPageBytes;
    const std::uint64_t epoch = dsm::epoch;
    const base::Bytes bytes =
        guarded([&] { return consult_node<&read_pages>(thread, kFirstNode, page, wanted / kPageBytes); });
    last_ = {page, page + bytes.size() / kPageBytes * kPageBytes};
    for (std::size_t offset = 0; offset < last_.size(); offset += kPageBytes) {
      Slot& slot = slot_for(page + offset);
      slot.page = page + offset;
      slot.epoch = epoch;
      slot.bytes.assign(bytes.data() + offset, bytes.data() + offset + kPageBytes);
    }
    return last_.size() != 0;
  }

  std::array<Slot, kCachedPages> slots_;
  dsm::AddressRange last_;
};

struct Remembered {
  std::uintptr_t address = 0;
  std::uint64_t epoch = 0;
  base::Bytes bytes;
};

thread_local Remembered remembered;

bool read_remembered(std::uintptr_t address, std::span<std::uint8_t> into) {
  const std::size_t offset = address - remembered.address;
  const bool has_all = offset <= remembered.bytes.size() && into.size() <= remembered.bytes.size() - offset;
  if (!has_all || remembered.epoch != dsm::epoch) return false;
  std::copy_n(remembered.bytes.data() + offset, into.size(), into.begin());
  return true;
}

[[gnu::noinline]] PageCache* make_own_cache() {
  thread_local const std::unique_ptr<PageCache> kOwn = std::make_unique<PageCache>();
  return kOwn.get();
}

[[gnu::tls_model("initial-exec")]] constinit thread_local PageCache* own_cache = nullptr;

}  // namespace

bool read_cached_raw(JavaThread& thread, std::uintptr_t address, void* into, std::size_t count) noexcept {
  const std::size_t offset = address % kPageBytes;
  if (offset + count > kPageBytes) return false;
  if (own_cache == nullptr) own_cache = make_own_cache();
  const std::uint8_t* page = own_cache->bytes_of(thread, address - offset);
  if (page == nullptr) return false;
  if (count == 1) {
    *static_cast<std::uint8_t*>(into) = page[offset];
  } else {
    std::memcpy(into, page + offset, count);
  }
  return true;
}

void read_raw(JavaThread& thread, std::uintptr_t address, std::span<std::uint8_t> into) {
  if (into.empty() || read_remembered(address, into) || read_cached_raw(thread, address, into.data(), into.size()))
    return;
  for (std::size_t done = 0; done < into.size(); done += kPieceBytes) {
    const auto* from = reinterpret_cast<const std::uint8_t*>(address + done);
    std::ranges::copy(consult_node<&read_piece>(thread, kFirstNode, from, std::min(into.size() - done, kPieceBytes)),
                      &into[done]);
  }
}

void write_raw(JavaThread& thread, std::uintptr_t address, base::ByteView bytes) {
  for (std::size_t done = 0; done < bytes.size(); done += kPieceBytes) {
    const base::ByteView piece = bytes.subspan(done, std::min(bytes.size() - done, kPieceBytes));
    consult_node<&write_piece>(thread, kFirstNode, reinterpret_cast<std::uint8_t*>(address + done),
                               base::Bytes(piece.begin(), piece.end()));
    outdate_cached_raw();
  }
}

// Whoever has written there since the read has raced with it.
void remember_raw(std::uintptr_t address, base::Bytes bytes) { remembered = {address, dsm::epoch, std::move(bytes)}; }

void outdate_cached_raw() { ++dsm::epoch; }

}  // namespace cojvm::vm::jdk
