#include "dsm/device_pages.hpp"

#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <fstream>
#include <thread>

#include "base/activity.hpp"
#include "dsm/cluster.hpp"

namespace cojvm::dsm {
namespace {

using hlrc::PageId;
using hlrc::PageRun;
using hlrc::Protection;

constexpr std::size_t kHugePageBytes = std::size_t{2} << 20;

/// Thread stacks, libraries and code need the other half.
std::size_t most_boundaries() {
  std::size_t kernel_limit = 65530;
  std::ifstream("/proc/sys/vm/max_map_count") >> kernel_limit;
  return kernel_limit / 2;
}

// UCX replaces the C library's mremap with one that takes locks.
bool move_mapping(std::uintptr_t from, std::size_t bytes, std::uintptr_t to) {
  return syscall(SYS_mremap, from, bytes, bytes, MREMAP_MAYMOVE | MREMAP_FIXED, to) != -1;
}

void require(bool has_worked) {
  if (!has_worked) base::fatal("cannot fill heap pages ({}): raise vm.max_map_count", std::strerror(errno));
}

}  // namespace

class DevicePages::Alone final : hlrc::Residency::Memory {
 public:
  explicit Alone(const AddressSpace& space)
      : residency(space.geometry(), most_boundaries(), *this),
        space_(space),
        fault_handler_(space.whole(), [this](std::uintptr_t address) { return resolve_fault(address); }) {}

  std::mutex mutex;
  hlrc::Residency residency;

 private:
  Protection allowed(PageId /*page*/) const override { return Protection::write; }
  bool is_at_home(PageId /*page*/) const override { return true; }
  void set_view(PageRun pages, Protection protection) override { space_.protect(pages, protection); }

  // The heap has no second view, and no thread may see the pages half filled. So they move to just behind the heap
  // for that, where the system places nothing by itself. A thread that finds them gone faults, and waits for the lock.
  void store(PageRun pages, const std::uint8_t* bytes) override {
    const AddressRange range = range_of(pages);
    const std::uintptr_t aside = space_.whole().end + kHugePageBytes + range.begin % kHugePageBytes;
    if (!move_mapping(range.begin, range.size(), aside)) {
      require(pages.count > 1);  // Only one mapping moves at a time.
      const std::uint32_t half = pages.count / 2;
      store({pages.first, half}, bytes);
      store({pages.first + half, pages.count - half}, bytes + half * kPageBytes);
      return;
    }
    auto* const place = reinterpret_cast<void*>(aside);
    require(mprotect(place, range.size(), PROT_READ | PROT_WRITE) == 0);
    std::memcpy(place, bytes, range.size());
    require(mprotect(place, range.size(), PROT_READ) == 0);
    require(move_mapping(aside, range.size(), range.begin));
  }

  bool resolve_fault(std::uintptr_t address) {
    const base::ScopedActivity activity(base::Activity::page, address);
    const std::lock_guard guard(mutex);
    return residency.on_fault(page_of(address));
  }

  const AddressSpace& space_;
  FaultHandler fault_handler_;
};

DevicePages::DevicePages(Cluster& cluster) : cluster_(&cluster), residency_(cluster.locked_protocol().residency()) {}

DevicePages::DevicePages(const AddressSpace& space)
    : alone_(std::make_unique<Alone>(space)), residency_(alone_->residency) {}

DevicePages::~DevicePages() = default;

void DevicePages::lock() { cluster_ != nullptr ? cluster_->mutex().lock() : alone_->mutex.lock(); }

void DevicePages::unlock() { cluster_ != nullptr ? cluster_->mutex().unlock() : alone_->mutex.unlock(); }

void DevicePages::attach(hlrc::Residency::Devices& devices) {
  const std::lock_guard guard(*this);
  residency_.attach(devices);
  has_devices_ = true;
}

void DevicePages::fetch(PageRun run) {
  if (cluster_ != nullptr) cluster_->with_protocol([&](hlrc::Protocol& protocol) { protocol.fetch_for_kernel(run); });
}

// A home may keep its pages, and says nothing then.
void DevicePages::gather_homes(std::span<const PageRun> runs) {
  constexpr std::size_t kFewPages = 256;
  constexpr std::chrono::milliseconds kPause{1};
  constexpr unsigned kMostPausesInVain = 100;
  if (cluster_ == nullptr) return;
  std::vector<PageId> awaited;
  for (const PageRun run : runs) {
    for (PageId page = run.first; page < run.end(); ++page) awaited.push_back(page);
  }
  const auto drop_arrived = [&] {
    const std::lock_guard guard(*this);
    const hlrc::PageTable& pages = cluster_->locked_protocol().pages();
    return std::erase_if(
        awaited, [&](PageId page) { return pages.is_home(page) || pages[page].kind == hlrc::PageKind::references; });
  };
  drop_arrived();
  if (awaited.size() < kFewPages) return;
  cluster_->with_protocol([&](hlrc::Protocol& protocol) { protocol.claim_for_kernel(hlrc::runs_of(awaited)); });
  for (unsigned in_vain = 0; awaited.size() >= kFewPages && in_vain < kMostPausesInVain;) {
    std::this_thread::sleep_for(kPause);
    in_vain = drop_arrived() != 0 ? 0 : in_vain + 1;
  }
}

void DevicePages::begin_writing(hlrc::Residency::Writing& writing, std::span<const PageRun> runs) {
  const std::lock_guard guard(*this);
  if (cluster_ == nullptr) return residency_.begin_writing(writing, runs);
  cluster_->locked_protocol().begin_kernel(writing, runs);
}

}  // namespace cojvm::dsm
