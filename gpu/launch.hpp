#pragma once

#include "gpu/job.hpp"
#include "gpu/kernel/kernel.hpp"

namespace cojvm::gpu {

/// A kernel with the values of one entry into its region. It must lie on the stack, where it keeps the objects
/// among them alive.
class Launch {
 public:
  Launch(vm::JavaThread& thread, const Kernel& kernel, const vm::Value* locals);
  Launch(const Launch&) = delete;
  Launch& operator=(const Launch&) = delete;

  /// Whether the kernel was made for the classes of these objects. Adds the classes that it met to `met`.
  bool suits_kernel(std::set<vm::Class*>& met);
  // Each of these two gives the reason if the loops have to run in order. Else the functions below it may be used.
  const char* measure();
  /// An estimate for all iterations.
  double operations() const;
  std::optional<std::string> find_obstacle() const;

  /// All the iterations.
  Job job() const;
  /// Makes it a job for devices.
  void describe_memory(Job& job) const;
  /// Leaves the locals and the @Reduce arrays as the loop would have.
  void finish(const Outcome& outcome, vm::Value* locals) const;

  const Kernel& kernel() const { return kernel_; }

 private:
  vm::Object* object(std::uint32_t argument) const { return reinterpret_cast<vm::Object*>(arguments_[argument]); }
  std::uint64_t extent(unsigned dimension) const { return *evaluator_.extent(dimension); }
  bool shares_accumulator() const;
  bool proves_checks() const;
  Window window_of(const Access& access, bool never_fails) const;
  bool is_dense(const Affine& index) const;
  bool suits(const Access& access) const;
  bool find_row_needs(Job& job) const;
  bool writes_apart() const;

  vm::JavaThread& thread_;
  const Kernel& kernel_;
  const vm::Value* locals_;
  std::array<std::uint64_t, kMaxArguments> room_;
  std::span<std::uint64_t> arguments_;
  Evaluator evaluator_;
  bool is_as_expected_ = true;
};

}  // namespace cojvm::gpu
