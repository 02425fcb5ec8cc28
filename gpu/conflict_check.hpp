#pragma once

// For --parallel=check: a loop runs in order, and reports each access to the heap. A kernel has calls for that, and
// ordinary code runs as watched methods.

#include <unordered_map>

#include "gpu/launch.hpp"
#include "heap/heap.hpp"
#include "vm/interpreter/watching.hpp"

namespace llvm {
class Module;
}

namespace cojvm::gpu {

/// Hears of the accesses that this thread's loop makes while it exists.
class ConflictCheck final : vm::Watcher {
 public:
  /// Adds the reports to a kernel's iterations. Its code then means something only on this node.
  static void instrument(llvm::Module& module);
  /// For every collection, after which an address may be another object's.
  static void forget_dead(const heap::LivenessTest& is_live);
  /// For one of the cluster, in which only their owners know which objects die.
  static void forget_foreign(const heap::LivenessTest& is_live);

  ConflictCheck(const Nest& nest, const Launch& launch);
  ~ConflictCheck() override;
  ConflictCheck(const ConflictCheck&) = delete;
  ConflictCheck& operator=(const ConflictCheck&) = delete;

  /// For ordinary code, of which only the outermost loop is parallel.
  void begin_iteration(std::int64_t iteration) { plain_iteration_ = iteration; }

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

  /// Some bytes of an object, as accesses of one width see them.
  struct Stretch {
    const vm::Object* object;
    std::uint64_t offset_and_width;

    bool operator==(const Stretch&) const = default;
  };
  struct StretchHash {
    std::size_t operator()(const Stretch& one) const {
      return reinterpret_cast<std::uintptr_t>(one.object) + one.offset_and_width;
    }
  };

  void note_access(vm::Object* object, const void* place, unsigned bytes, int line,
                   std::optional<vm::Value> stored) override;
  vm::Method& stand_in_for(vm::Method& method) override;

  static void forget(const std::function<bool(std::uintptr_t object)>& may_be_dead);
  static void report(vm::Object* object, const std::byte* place, std::uint64_t stored, std::uint64_t outer,
                     std::uint64_t middle, std::uint64_t inner, std::int32_t line, std::uint32_t bytes,
                     std::uint32_t is_store) noexcept;
  void note(vm::Object* object, const std::byte* place, std::uint32_t bytes, Use use,
            std::optional<std::uint64_t> stored);
  std::string describe_iteration(std::int64_t iteration) const;
  std::string describe_place(vm::Object* object, const std::byte* place) const;

  const Nest& nest_;
  const Launch& launch_;
  const std::uint32_t monitors_before_;
  std::optional<std::int64_t> plain_iteration_;
  std::unordered_map<Stretch, std::vector<History>, StretchHash> histories_;
  std::optional<std::string> conflict_;
};

}  // namespace cojvm::gpu
