#pragma once

#include <mutex>
#include <nlohmann/json_fwd.hpp>

#include "gpu/cost_model.hpp"
#include "gpu/launch.hpp"

namespace cojvm::gpu {

/// A loop nest with its kernels and its statistics. Many threads may run it at once.
class Region {
 public:
  explicit Region(Nest nest) : nest_(std::move(nest)) {}

  const Nest& nest() const { return nest_; }
  /// As vm::RegionRunner::run.
  std::uint32_t run(vm::JavaThread& thread, vm::Value* locals);
  /// Null if it has not been entered.
  nlohmann::json statistics();

 private:
  struct Variant {
    std::unique_ptr<Kernel> kernel;
    KernelCode code;
  };

  struct Choice {
    Job job;
    std::string_view reason;  ///< Why it is not for the devices.
    bool is_in_order = false;
    /// It is for the devices only since its data is there.
    bool follows_data = false;
  };

  /// Finds or builds the kernel for these locals. Null, with the reason noted, if there is none.
  const Variant* prepare(vm::JavaThread& thread, const vm::Value* locals, std::optional<Launch>& launch);
  const Variant* add_variant(vm::JavaThread& thread, const vm::Value* locals, std::set<vm::Class*> classes);
  /// For `auto`: whether it runs in order, without a look at its data.
  bool is_too_small(const Launch& launch, const KernelCode& code);
  /// For `auto`: makes it a job for the devices, or gives the reason why not.
  std::string_view plan_for_device(vm::JavaThread& thread, const Launch& launch, const KernelCode& code,
                                   Choice& choice);
  Choice choose(vm::JavaThread& thread, const Launch& launch, const KernelCode& code);
  void record(const Choice& choice, const Outcome& outcome, unsigned nodes, double time);
  std::uint32_t throw_failure(vm::JavaThread& thread, const Kernel& kernel, const Outcome& outcome) const;
  void note(Backend backend, unsigned nodes, std::string_view reason);

  const Nest nest_;

  std::mutex mutex_;  ///< Never held across a safepoint.
  std::deque<Variant> variants_;
  std::uint64_t refusals_ = 0;
  CostModel cost_model_;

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
