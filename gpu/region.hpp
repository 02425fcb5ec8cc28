#pragma once

#include <mutex>
#include <nlohmann/json_fwd.hpp>

#include "gpu/chooser.hpp"
#include "gpu/launch.hpp"
#include "gpu/plain_loop.hpp"
#include "gpu/variants.hpp"

namespace cojvm::gpu {

/// A loop nest with its kernels and its statistics. Many threads may run it at once.
class Region {
 public:
  explicit Region(Nest nest) : nest_(std::move(nest)) {}

  const Nest& nest() const { return nest_; }
  /// As vm::RegionRunner::run.
  std::uint32_t run(vm::JavaThread& thread, vm::Value* locals);
  /// As vm::RegionRunner::offer.
  bool offer(vm::JavaThread& thread, vm::Value* locals);

  nlohmann::json statistics();

 private:
  enum class Result : std::uint8_t {
    done,
    no_kernel,
    /// It cannot run in parallel at all, which its author should hear.
    in_order,
    not_worth_it,
  };

  struct Attempt {
    Result result;
    std::string reason;
    std::optional<std::uint32_t> bci;  ///< Of the exception that is pending.
  };

  // These may throw Thrown.
  Attempt run_kernel(vm::JavaThread& thread, vm::Value* locals);
  Attempt run_plainly(vm::JavaThread& thread, vm::Value* locals, const std::string& refusal);
  /// Nothing if it had better run in order.
  std::optional<Outcome> execute(vm::JavaThread& thread, const Launch& launch, const KernelCode& code);
  Outcome check(vm::JavaThread& thread, const Launch& launch, const KernelCode& code);
  Attempt check_plainly(vm::JavaThread& thread, vm::Value* locals);
  void report(vm::JavaThread& thread, const std::optional<std::string>& conflict);
  /// On stderr, once.
  void say(vm::JavaThread& thread, std::string_view text);

  static std::optional<Attempt> measure(Launch& launch);
  void record(const Outcome& outcome, unsigned nodes, std::string_view reason);
  std::uint32_t throw_failure(vm::JavaThread& thread, const Kernel& kernel, const Outcome& outcome) const;
  void note(Backend backend, unsigned nodes, std::string_view reason);

  const Nest nest_;

  Variants kernels_{nest_, Purpose::kernel};
  Variants surveys_{nest_, Purpose::survey};
  PlainLoop plain_{nest_};
  Chooser chooser_{nest_.kind};
  std::atomic<std::uint64_t> plain_launches_{0};
  std::atomic<bool> has_said_{false};

  std::mutex mutex_;  ///< Never held across a safepoint.
  std::uint64_t entries_ = 0;
  std::uint64_t launches_ = 0;
  Backend best_backend_ = Backend::sequential;
  unsigned most_nodes_ = 1;
  std::string reason_;
  Measurements measured_;
  std::uint64_t last_kernel_ns_ = 0;
  std::uint64_t last_bytes_ = 0;
};

}  // namespace cojvm::gpu
