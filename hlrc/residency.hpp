#pragma once

#include <array>
#include <functional>

#include "base/sparse_array.hpp"
#include "base/wire.hpp"
#include "hlrc/types.hpp"

// The node's devices as holders of pages. To the rest of the protocol, a kernel's stores are just a thread's.
//
//     state              the host's bytes   threads may      a fault
//     on the host only   current            read and write
//     copied or watched  current            read             drops the copies and the watch
//     newest on a device stale              nothing          brings it back, and leaves it copied
//
// Threads get the lesser of this and of what the protocol allows. Two invariants tie the two together:
//
// 1. A page is copied or watched only while the protocol lets it be read, and nothing else stores into it.
// 2. A page is newest on a device only at its home, while the protocol lets it be written.
//
// Nothing waits for a running kernel, which may take hours. If one of its pages is needed, the page comes back as it
// is just then, and is no longer the device's. What the kernel changes after that snapshot, its thread stores at the
// end. So it does with the pages that the device could not keep in the first place.

namespace cojvm::hlrc {

enum class DeviceId : std::uint8_t {};
inline constexpr unsigned kMaxDevices = 8;

/// Calls must not overlap; the application's accesses and the kernels may go on during them.
class Residency {
 public:
  /// The node's pages, as they would be without devices.
  class Memory {
   public:
    virtual ~Memory() = default;
    virtual Protection allowed(PageId page) const = 0;
    virtual bool is_at_home(PageId page) const = 0;
    /// As Host::protect.
    virtual void set_view(PageRun pages, Protection protection) = 0;
    /// For pages that the application cannot touch. It may be able to read them on return.
    virtual void store(PageRun pages, const std::uint8_t* bytes) = 0;
  };

  class Devices {
   public:
    using Arrival = std::function<void(PageRun pages, const std::uint8_t* bytes)>;

    virtual ~Devices() = default;
    /// Shows the pages, in any pieces, with the stores of all kernels whose Writing has ended.
    virtual void download(DeviceId device, std::span<const PageRun> runs, const Arrival& arrive) = 0;
  };

  struct Snapshot {
    PageId page;
    base::Bytes bytes;
  };

  /// A kernel's right to write some pages. No other kernel on its device may use them meanwhile.
  struct Writing {
    DeviceId device;
    std::vector<PageRun> kept;
    /// Those of the kept pages that were not newest on the device before.
    std::vector<PageRun> gained;
    /// The device cannot keep these. The caller finds the kernel's changes with a twin, and stores them.
    std::vector<PageRun> borrowed;
    /// Kept pages that have been taken away. The caller stores what differs from these, after `end_writing`.
    std::vector<Snapshot> snapshots;
  };

  /// Counts the times that watches were begun. Zero is before the first.
  using Stamp = std::uint64_t;

  /// It adds about `most_boundaries` changes of protection between neighbours.
  Residency(const Geometry& geometry, std::size_t most_boundaries, Memory& memory);

  void attach(Devices& devices) { devices_ = &devices; }

  // For launches. Runs are sorted and apart.

  std::vector<PageRun> lacking(DeviceId device, std::span<const PageRun> runs) const;
  std::vector<PageRun> not_newest_on(DeviceId device, std::span<const PageRun> runs) const;
  /// Gives the pages that the caller must upload now, with ordinary loads. Most count as copied from here on.
  std::vector<PageRun> copy(DeviceId device, PageRun run);
  /// For pages whose uploads have arrived. `writing` must stay where it is until it has ended.
  void begin_writing(Writing& writing, std::span<const PageRun> runs);
  /// Once the kernel has ended, or every later download is sure to wait for it.
  void end_writing(Writing& writing);
  /// Ends it for a kernel that failed. True if all its pages are then as they were before it.
  bool cancel_writing(Writing& writing);

  /// Watches the pages, and adds to `changed` those that a thread or another node may have written since `since`.
  /// Kernels do not count, unless their pages were borrowed or taken away.
  Stamp watch(std::span<const PageRun> runs, Stamp since, std::vector<PageId>& changed);
  /// Makes the next access to the pages that are on the host only show in `limit`.
  void set_trap(PageRun run);

  /// The most that the application may do with the page, as far as the devices go.
  Protection limit(PageId page) const {
    if (!is_in_use_) return Protection::write;
    if (holder_[raw(page)] != kNobody) return Protection::none;
    return copies_[raw(page)] != 0 || watched_since_[raw(page)] != 0 ? Protection::read : Protection::write;
  }
  bool is_in_use() const { return is_in_use_; }
  bool is_on_a_device(PageId page) const { return is_in_use_ && copies_[raw(page)] != 0; }
  bool is_newest_on_a_device(PageId page) const { return is_on_a_device(page) && holder_[raw(page)] != kNobody; }

  // For the owner of the Memory.

  /// False if the fault is not, or not only, for the devices' sake.
  bool on_fault(PageId page);
  /// Before the host's bytes are read past the protection, or writing is no longer allowed.
  void bring_back(std::span<const PageRun> runs);
  /// Before they are changed past the protection, or reading is no longer allowed.
  void take_back(PageRun run);
  /// For pages whose contents are dead.
  void discard(PageRun run);
  /// After a change of what is allowed.
  void show(PageRun run);

  /// The first invariant that the page breaks, or null.
  const char* find_flaw(PageId page) const;

 private:
  /// A page's holder is one of these, or the number of the device on which it is newest, plus one.
  static constexpr std::uint8_t kNobody = 0, kTrap = 0xff;

  /// Faults that follow each other through memory.
  struct Stream {
    PageId end{};
    std::uint32_t pages = 0;
  };
  struct Streams {
    std::array<Stream, 32> recent;
    std::size_t oldest = 0;
  };

  /// Applies `edit` to each page, and makes the outcome known.
  void change(PageRun run, const auto& edit);
  void clear(PageRun run);
  std::size_t boundaries_around(PageRun run) const;
  bool has_room_for(PageRun run, Protection wanted) const;
  /// Where mappings are scarce, a run takes its like neighbours along, so that changing it splits nothing.
  PageRun widened_if_crowded(PageRun run) const;
  void arrive(DeviceId device, PageRun pages, const std::uint8_t* bytes);
  PageRun continue_stream(Streams& streams, PageId page, std::uint32_t least_pages);

  std::uint32_t page_count_;
  std::size_t page_bytes_;
  std::size_t most_boundaries_;
  Memory& memory_;
  Devices* devices_ = nullptr;

  bool is_in_use_ = false;
  // Apart, since each launch scans the first two.
  base::SparseArray<std::uint8_t> copies_;  ///< A bit for each device.
  base::SparseArray<std::uint8_t> holder_;
  base::SparseArray<Stamp> watched_since_;
  Stamp now_ = 0;
  std::size_t boundaries_ = 0;
  std::vector<Writing*> writings_;
  Streams reads_;
  Streams writes_;
};

}  // namespace cojvm::hlrc
