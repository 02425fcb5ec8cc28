#pragma once

#include "gpu/job.hpp"
#include "gpu/kernel/kernel.hpp"

namespace cojvm::gpu {

inline constexpr std::string_view kNoIterations = "it has no iterations";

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
  /// False if that is a mere guess, since an inner loop's passes depend on the iteration or on data.
  bool is_work_known() const;
  std::uint64_t iterations() const { return extent(0); }
  /// Why the kernel's reductions would be wrong for these objects.
  std::optional<std::string> find_obstacle() const;
  /// Why the iterations cannot run side by side.
  std::optional<std::string> find_dependence() const;
  /// Whether an array has two names where the kernel needs it to have one. See Kernel::hazards.
  bool meets_hazard() const;
  /// Whether the kernel may get to one array from both arguments. A safepoint.
  bool may_share(std::uint32_t first, std::uint32_t second) const;

  /// All the iterations.
  Job job() const;
  /// Adds what a device needs to know.
  void describe_memory(Job& job) const;
  // launch_results.cpp. These may throw Thrown.
  /// Leaves all that the loop reduces as the loop would have.
  void finish(const Outcome& outcome, vm::Value* locals) const;
  /// Moves the inductions on.
  void advance(std::uint64_t count, vm::Value* locals) const;
  /// Before the first of a kernel's two launches, and between them. See Tickets.
  void begin_counting();
  void issue_tickets();

  const Evaluator& evaluator() const { return evaluator_; }
  vm::Object* object(std::uint32_t argument) const { return reinterpret_cast<vm::Object*>(arguments_[argument]); }
  std::span<const std::uint64_t> arguments() const { return arguments_; }
  vm::JavaThread& thread() const { return thread_; }
  const Kernel& kernel() const { return kernel_; }

 private:
  std::uint64_t extent(unsigned dimension) const { return *evaluator_.extent(dimension); }
  /// Null if there is no such place.
  std::byte* address_of(const Place& place) const;
  vm::Value value_of(const Accumulator& accumulator, const vm::Value* locals) const;
  bool shares_accumulator() const;
  void add_bins(const BinnedArray& array, base::ByteView bins) const;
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
