#include "gpu/device/kernel_call.hpp"

namespace cojvm::gpu {
namespace {

/// Draining may hold up the node's messages, so it must not take long.
constexpr double kMostQueuedWeight = 64;

std::byte& failure_flag(Stream& stream) { return *stream.results(); }

/// The failure words travel through the rest of the results' first cache line.
HostCopy failure_words(Stream& stream) {
  return {stream.scratch(), stream.results() + sizeof(std::uint64_t), sizeof(Failures)};
}

}  // namespace

void KernelCall::start(Stream& stream, Timing timing) {
  if (code != nullptr) {
    parameters[kFailures] = raw(stream.scratch());
    parameters[kResults] = raw(stream.results_on_device());
    if (!code->bins.empty()) parameters[kBins] = raw(stream.blank_bins(bytes_of_all(code->bins)));
  }
  if (may_fail && !std::exchange(stream.has_blank_failures, true)) {
    const HostCopy words = failure_words(stream);
    std::memcpy(words.host, kNoFailures.data(), words.bytes);
    failure_flag(stream) = {};
    stream.upload({&words, 1});
  }
  stream.launch(entry, grid, parameters, timing);
}

Outcome KernelCall::finish(Stream& stream) const {
  stream.wait();
  Outcome outcome;
  if (may_fail && failure_flag(stream) != std::byte{}) {
    stream.has_blank_failures = false;
    const HostCopy words = failure_words(stream);
    stream.download({&words, 1});
    stream.wait();
    note_failure(*reinterpret_cast<const Failures*>(words.host), outcome);
  }
  if (code == nullptr) return outcome;
  note_partials(*code, stream.results(), first_strand, kBlockBits, grid.block_count(), grid.block_count(), outcome);
  if (!code->bins.empty()) {
    // The uploads have arrived, and no download has begun, so the staging buffer is free.
    const HostCopy bins{DevicePtr{parameters[kBins]}, stream.staging(), bytes_of_all(code->bins)};
    stream.download({&bins, 1});
    stream.wait();
    outcome.bins.resize(bins.bytes);
    std::memcpy(outcome.bins.data(), bins.host, bins.bytes);
  }
  return outcome;
}

Outcome KernelQueue::run(KernelCall& call, double weight) {
  const std::lock_guard lock(mutex_);
  if (weight_ > kMostQueuedWeight) drain_locked();
  call.start(*stream_, Timing::none);
  if (!call.has_results()) {
    is_empty_ = false;
    weight_ += weight;
    return {.measured = {.queued = 1}};
  }
  if (!is_empty_) drain_locked();
  Outcome outcome = call.finish(*stream_);
  outcome.measured.queued = 1;
  return outcome;
}

void KernelQueue::drain() {
  const std::lock_guard lock(mutex_);
  if (!is_empty_) drain_locked();
}

void KernelQueue::drain_locked() try {
  stream_->wait();
  is_empty_ = true;
  weight_ = 0;
} catch (const DeviceError& error) {
  base::fatal("{}, and it has the only copy of some results", error.message);
}

}  // namespace cojvm::gpu
