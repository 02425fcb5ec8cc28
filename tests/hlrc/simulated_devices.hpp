#pragma once

#include "tests/hlrc/simulated_node.hpp"

namespace cojvm::test {

/// A node's GPUs, each with memory of its own that starts out as garbage.
class SimulatedDevices final : hlrc::Residency::Devices {
 public:
  static constexpr unsigned kCount = 2;

  /// What has become of the pages that kernels wrote.
  struct Fates {
    std::uint64_t kept = 0;
    std::uint64_t borrowed = 0;
    std::uint64_t taken_while_running = 0;
    std::uint64_t brought_back = 0;
  };

  /// `interleave` is as in SimulatedNode::Surroundings.
  SimulatedDevices(SimulatedNode& node, const hlrc::Geometry& geometry, Sabotage sabotage, Fates& fates,
                   std::function<void()> interleave);

  bool is_busy(hlrc::DeviceId device) const { return is_busy_[raw(device)]; }

 private:
  friend class SimulatedLaunch;

  void download(hlrc::DeviceId device, std::span<const hlrc::PageRun> runs, const Arrival& arrive) override;
  std::uint8_t* page_on(hlrc::DeviceId device, hlrc::PageId page);

  SimulatedNode& node_;
  const std::size_t page_bytes_;
  const Sabotage sabotage_;
  Fates& fates_;
  const std::function<void()> interleave_;
  std::map<std::pair<hlrc::DeviceId, hlrc::PageId>, base::Bytes> memory_;
  std::array<bool, kCount> is_busy_{};
};

/// What a thread does before and after a kernel, as in gpu/device/transfer.cpp, in steps between which anything else
/// may happen. The device must not be busy.
class SimulatedLaunch {
 public:
  struct Slot {
    std::uint64_t offset;
    std::size_t width;
    bool is_written;
  };

  SimulatedLaunch(SimulatedDevices& devices, hlrc::DeviceId device, std::vector<Slot> slots);
  ~SimulatedLaunch() { devices_.is_busy_[raw(writing_.device)] = false; }
  SimulatedLaunch(const SimulatedLaunch&) = delete;
  SimulatedLaunch& operator=(const SimulatedLaunch&) = delete;

  /// Each makes one step, and is true when there are no more.
  bool prepare();
  bool finish();

  bool is_running() const { return phase_ == Phase::running; }
  /// For the running kernel, which takes no faults.
  std::uint8_t* on_device(std::uint64_t offset);

 private:
  enum class Phase : std::uint8_t { preparing, running, finishing };
  struct Store {
    std::uint64_t offset;
    base::Bytes bytes;
  };

  /// Null, after a fault, if the MMU forbids it.
  std::uint8_t* on_host(std::uint64_t offset, hlrc::Protection needed);
  hlrc::PageId page_of(std::uint64_t offset) const { return static_cast<hlrc::PageId>(offset / devices_.page_bytes_); }
  std::vector<hlrc::PageRun> pages_of_slots(bool only_written) const;
  void upload_next();
  void start();
  void find_changes();

  SimulatedDevices& devices_;
  hlrc::Protocol& protocol_;
  const std::vector<Slot> slots_;
  Phase phase_ = Phase::preparing;
  std::vector<hlrc::PageRun> lacking_;
  std::vector<hlrc::PageId> uploads_;
  hlrc::Residency::Writing writing_;
  std::vector<hlrc::Residency::Snapshot> twins_;
  std::vector<Store> stores_;
};

}  // namespace cojvm::test
