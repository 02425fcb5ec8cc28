#pragma once

// A job on the device, in three steps, each shared among the copying threads:
//
// 1. What every batch needs goes up.
// 2. Each batch sends its own windows, runs, and brings them back, on a stream of its own. So one batch's upload,
//    another's kernel and a third's download overlap, and the data may be larger than the device.
// 3. What is common to the batches comes back.

#include <deque>

#include "gpu/device/node_device.hpp"

namespace cojvm::gpu {

class Transfer {
 public:
  /// The launch for `count` iterations from the job's `first`th on. Called on any thread.
  using Batch = std::function<KernelCall(std::uint64_t first, std::uint64_t count)>;

  Transfer(vm::JavaThread& thread, NodeDevice& node, const Job& job);

  /// False if the job does not fit the device.
  bool plan();
  /// Gives each batch's results. An error throws DeviceError if the heap is as it was, and else stops the node.
  std::vector<std::vector<std::uint64_t>> run(const Batch& batch, std::string_view name);

  Measurements measured;

 private:
  void sort_windows();
  /// Gives the run that route if it is worth it, and there is room.
  bool try_to_watch(Run& run);
  std::vector<Run> windows_for(std::uint64_t first, std::uint64_t count) const;
  std::size_t chunks_needed() const;

  void run_steps(const Batch& batch);
  void in_lanes(std::size_t count, unsigned threads, const std::function<void(Lane&, std::size_t)>& task);
  void upload_common(const std::vector<Run>& runs);
  void run_batch(Lane& lane, const Batch& batch, std::size_t number, std::vector<Run> runs);
  void download_common();

  vm::JavaThread& thread_;
  NodeDevice& node_;
  const Job& job_;
  const std::uint64_t count_;
  std::vector<Run> common_;
  std::vector<Window> sliding_;
  std::vector<Run> resident_;
  std::deque<Residency::Use> uses_;
  std::vector<std::size_t> common_chunks_;
  std::vector<Run> on_trial_;
  std::size_t watched_bytes_ = 0;
  std::uint64_t batches_ = 1;
  unsigned threads_ = 1;

  std::optional<DeviceMemory::Claim> claim_;
  std::vector<std::vector<std::uint64_t>> results_;
  std::atomic<std::uint64_t> started_batches_{0};
  std::atomic<bool> has_written_{false};
};

}  // namespace cojvm::gpu
