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

  /// Finds or builds the kernel for these locals. Null, with the reason noted, if there is none.
  const Variant* prepare(vm::JavaThread& thread, const vm::Value* locals, std::optional<Launch>& launch);
  const Variant* add_variant(vm::JavaThread& thread, const vm::Value* locals, std::set<vm::Class*> classes);
  /// Says in `reason` why the job is not for a device.
  Job choose_job(vm::JavaThread& thread, Launch& launch, std::string& reason);
  std::uint32_t throw_failure(vm::JavaThread& thread, const Kernel& kernel, const Outcome& outcome) const;
  void note(Backend backend, unsigned nodes, std::string reason);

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
  Measurements last_;
};

}  // namespace cojvm::gpu
