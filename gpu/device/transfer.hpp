#pragma once

// A job on one device, in three steps, each shared among the copying threads:
//
// 1. What every batch needs goes up: the pages that stay and that the device lacks, and streamed arrays that cannot be
//    cut.
// 2. Each batch sends its own windows of the other streamed arrays, runs, and brings them back, on a stream of its own.
//    So one batch's upload, another's kernel and a third's download overlap, and the data may be larger than the
//    device.
// 3. Of the rest, what cannot stay comes back.
//
// Once a program has settled, the first and the last have nothing to do, and there is one batch. If that is short, it
// just joins the device's queue.

#include "gpu/device/addition_log.hpp"

namespace cojvm::gpu {

class Transfer {
 public:
  /// The launch for `count` iterations from the job's `first`th on. Called on any thread.
  using Batch = std::function<KernelCall(std::uint64_t first, std::uint64_t count)>;

  /// How the kernel may be cut into batches, and started.
  struct Terms {
    std::uint64_t granule = 1;
    std::uint64_t most_per_batch = ~std::uint64_t{0};  ///< A multiple of the granule.
    /// Its weight, if it is short enough for the queue.
    std::optional<double> weight;
    /// Nothing says yet that the loop will run again, so a few results come back at once.
    bool is_first_launch = false;
    /// The homes of what it writes are fetched first, which is far cheaper than borrowing the pages.
    bool gathers_homes = false;
    /// If the kernel needs one. It is then neither cut nor queued.
    AdditionLog* log = nullptr;
  };

  Transfer(vm::JavaThread& thread, NodeDevice& node, const Job& job, const Footprint& footprint, const Terms& terms);

  /// False if the job does not fit the device.
  bool plan();
  /// An error throws DeviceError if the heap is as it was, and else stops the node.
  Outcome run(const Batch& batch, std::string_view name);

 private:
  using LaneTask = std::function<void(Lane&, std::size_t)>;

  void sort_streamed();
  std::vector<Run> windows_for(std::uint64_t first, std::uint64_t count) const;
  std::size_t chunks_needed() const;

  void run_steps(const Batch& batch);
  void claim();
  void upload_common();
  void begin_writing();
  void end_writing();
  /// Whether all that has to go up is a little that the kernel only reads.
  bool lacks_only_halos() const;
  void run_with_halos(const Batch& batch);
  void run_batches(const Batch& batch);
  bool may_queue() const;
  void run_queued(const Batch& batch);
  void run_batch(Lane& lane, const Batch& batch, std::size_t number);
  void download_common();
  /// The parts of the written runs that lie in those pages.
  std::vector<Run> written_in(std::span<const hlrc::PageRun> pages) const;
  void in_lanes(std::size_t count, unsigned threads, const LaneTask& task);
  void recover(const DeviceError& error, std::string_view name);

  vm::JavaThread& thread_;
  NodeDevice& node_;
  const Job& job_;
  const Footprint& footprint_;
  const Terms terms_;
  const std::uint64_t count_;
  /// The streamed arrays.
  std::vector<Run> common_;
  std::vector<Window> sliding_;
  std::vector<std::size_t> common_chunks_;
  std::uint64_t batches_ = 1;
  unsigned threads_ = 1;

  std::optional<DeviceMemory::Claim> claim_;
  std::optional<DeviceMemory::Pin> pin_;
  std::optional<DeviceMemory::Pin> pin_of_twins_;
  std::vector<hlrc::PageRun> lacking_;
  hlrc::Residency::Writing writing_;
  bool is_writing_ = false;
  std::vector<Run> borrowed_;

  std::vector<Outcome> outcomes_;
  Measurements measured_;
  std::atomic<std::uint64_t> started_batches_{0};
  std::atomic<bool> has_written_{false};
};

}  // namespace cojvm::gpu
