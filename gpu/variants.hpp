#pragma once

#include <mutex>

#include "gpu/launch.hpp"

namespace cojvm::gpu {

/// The kernels of one nest, or its surveys: one for each set of classes and fixed values. For many threads at once.
class Variants {
 public:
  struct Variant {
    std::unique_ptr<Kernel> kernel;
    KernelCode code;
    unsigned departures_in_a_row = 0;
  };

  Variants(const Nest& nest, Purpose purpose) : nest_(nest), purpose_(purpose) {}

  /// Finds or builds the one for these locals. Null if there is none.
  Variant* prepare(vm::JavaThread& thread, const vm::Value* locals, std::optional<Launch>& launch);
  /// Why there was none.
  std::string refusal();
  /// After each launch. A kernel whose rare paths keep making the loop run again is given up.
  void note_launch(Variant& variant, bool has_departed);
  std::uint64_t compile_ns() const { return compile_ns_; }

 private:
  Variant* add(vm::JavaThread& thread, const vm::Value* locals, std::set<vm::Class*> classes, Purpose purpose);

  const Nest& nest_;
  std::mutex mutex_;  ///< Never held across a safepoint.
  Purpose purpose_;
  std::deque<Variant> variants_;
  std::uint64_t refusals_ = 0;
  std::string refusal_ = "it has met too many classes, flags or sizes: give it the same ones each time";
  std::atomic<std::uint64_t> compile_ns_{0};
};

}  // namespace cojvm::gpu
