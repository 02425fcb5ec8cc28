#pragma once

#include "gpu/job.hpp"
#include "gpu/kernel/kernel.hpp"
#include "gpu/kernel/reachable.hpp"

namespace cojvm::gpu {

/// A kernel with the values of one entry into its region. It keeps the objects among them alive.
class Launch {
 public:
  Launch(vm::JavaThread& thread, const Kernel& kernel, const vm::Value* locals);
  ~Launch();
  Launch(const Launch&) = delete;
  Launch& operator=(const Launch&) = delete;

  /// Whether the kernel was made for the classes of these objects. Adds the classes that it met to `met`.
  bool suits_kernel(std::set<vm::Class*>& met);
  /// Measures the loops. Gives the reason if they have to run in order; else the functions below may be used.
  std::optional<std::string> find_obstacle();

  /// An estimate for all iterations.
  double operations() const;
  /// All the iterations.
  Job job(bool wants_device);
  /// Leaves the locals and the @Reduce arrays as the loop would have.
  void finish(const Outcome& outcome, vm::Value* locals) const;

  const Kernel& kernel() const { return kernel_; }

 private:
  vm::Object* object(std::uint32_t argument) const { return reinterpret_cast<vm::Object*>(arguments_[argument]); }
  std::uint64_t extent(unsigned dimension) const { return *evaluator_.extent(dimension); }
  const Reachable& reachable();
  bool shares_accumulator() const;
  bool proves_checks() const;
  Window window_of(const Access& access, bool never_fails) const;
  bool is_dense(const Affine& index) const;
  void describe_memory(Job& job);

  vm::JavaThread& thread_;
  const Kernel& kernel_;
  const vm::Value* locals_;
  std::vector<std::uint64_t> arguments_;
  Evaluator evaluator_;
  std::optional<Reachable> reachable_;
  bool is_as_expected_ = true;
};

}  // namespace cojvm::gpu
