#pragma once

// For --parallel=check: a kernel runs in order, and reports each access to the heap.

#include <unordered_map>

#include "gpu/launch.hpp"

namespace llvm {
class Module;
}

namespace cojvm::gpu {

/// Hears of the accesses that this thread's kernels make while it exists.
class ConflictCheck {
 public:
  /// Adds the reports to a kernel's iterations. Its code then means something only on this node.
  static void instrument(llvm::Module& module);

  ConflictCheck(const Nest& nest, const Launch& launch);
  ~ConflictCheck();
  ConflictCheck(const ConflictCheck&) = delete;
  ConflictCheck& operator=(const ConflictCheck&) = delete;

  /// The first one.
  const std::optional<std::string>& conflict() const { return conflict_; }

 private:
  struct Use {
    std::int64_t iteration = -1;  ///< In the order of the whole nest.
    std::int32_t line = 0;
  };
  struct History {
    Use write;
    Use first_read;
  };

  static void report(vm::Object* object, const std::byte* place, std::uint64_t stored, std::uint64_t outer,
                     std::uint64_t middle, std::uint64_t inner, std::int32_t line, std::uint32_t bytes,
                     std::uint32_t is_store) noexcept;
  void note(vm::Object* object, const std::byte* place, std::uint32_t bytes, Use use,
            std::optional<std::uint64_t> stored);
  std::string describe_iteration(std::int64_t iteration) const;
  std::string describe_place(vm::Object* object, const std::byte* place) const;

  const Nest& nest_;
  const Launch& launch_;
  /// By the address of a stretch of the heap, plus the width of its accesses.
  std::unordered_map<std::uintptr_t, std::vector<History>> histories_;
  std::optional<std::string> conflict_;
};

}  // namespace cojvm::gpu
