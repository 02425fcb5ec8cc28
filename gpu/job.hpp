#pragma once

// What the node that enters a region tells the nodes that run it, and what they answer.

#include <array>
#include <chrono>
#include <memory>
#include <string>
#include <vector>

#include "base/wire.hpp"
#include "dsm/node.hpp"
#include "gpu/kernel/formula.hpp"
#include "gpu/kernel/reduction.hpp"
#include "heap/object.hpp"

namespace cojvm::gpu {

/// Unique in the cluster.
enum class KernelId : std::uint64_t {};

/// What a back end calls to run a kernel. It owns the machine code.
using KernelEntry = std::shared_ptr<void>;

/// In rising order of preference for the statistics.
enum class Backend : std::uint8_t { sequential, host, simulated, cuda };

/// What a node needs to compile a kernel.
struct KernelCode {
  std::string name;
  std::string bitcode;
  unsigned dimensions = 1;
  unsigned argument_count = 0;
  std::vector<std::uint32_t> reference_arguments;
  std::vector<Reduction> reductions;
  /// The mirror of the loop's class. Nodes keep the kernel as long as that lives.
  heap::Object* owner = nullptr;

  base::Bytes encode() const;
  static KernelCode decode(base::ByteView bytes);
};

/// How a run gets to the device and back. The node that runs the job decides.
enum class Route : std::uint8_t {
  staged,    ///< Through a staging buffer.
  pinned,    ///< Straight from the heap.
  resident,  ///< It stays there.
  watched,   ///< Staged, but only the pages that have changed go up.
};

/// Heap bytes that a kernel may use.
struct Run {
  std::uintptr_t begin = 0;
  std::uintptr_t end = 0;
  std::uint8_t width = 0;  ///< Of the slots or elements.
  bool is_written = false;
  /// The kernel is sure to write all of it, so it needs no twin.
  bool is_overwritten = false;
  bool is_read = true;
  Route route = Route::staged;
  /// The kernel may write a field whose slot has another, which others may write meanwhile.
  bool has_split_slots = false;
  base::Filler<2> filler;

  std::size_t size() const { return end - begin; }
};

/// The elements of a large array that each iteration of the outermost loop may use.
struct Window {
  std::uintptr_t array;
  std::int64_t length;
  std::int64_t low, high;  ///< In the first iteration, both included. They may lie outside the array.
  std::int64_t stride;
  Run kind;  ///< Without addresses.
  bool holds_references = false;
  base::Filler<7> filler;

  static Window whole(std::uintptr_t array, std::int64_t length, Run kind) {
    return {array, length, 0, length - 1, 0, kind};
  }
  /// Whether `pages` hold this array's elements and nothing else, not even its header.
  bool has_own_pages() const;
  dsm::AddressRange pages() const;
  Run run_for(std::uint64_t first, std::uint64_t count) const;
  /// Whether ranges of iterations can travel one by one: none overwrites or mostly repeats another's elements.
  bool slides(std::uint64_t iterations) const;
};

/// What the host has made sure of before a launch, so that the kernel need not check it.
struct Proofs {
  bool provable_checks = false;
  bool references = false;  ///< None that the kernel loads is null.
};

/// A range of the outermost loop's iterations.
struct Job {
  KernelId kernel{};
  bool wants_device = false;
  Proofs proofs;
  bool may_fail = true;
  std::uint64_t first = 0;
  std::array<std::uint64_t, kParallelDimensions> extents{1, 1, 1};
  double operations = 0;  ///< An estimate, for each outermost iteration.
  std::vector<std::uint64_t> arguments;
  /// Only for a device. Runs are sorted and apart, and no window overlaps another or a run.
  std::vector<Window> windows;
  std::vector<Run> runs;

  base::Bytes encode() const;
  static Job decode(base::ByteView bytes);
};

/// Why a node that was asked for its device used its cores.
enum class Fallback : std::uint8_t { none, no_device, too_large, device_error };

struct Measurements {
  std::uint64_t compile_ns = 0;
  std::uint64_t copy_ns = 0;    ///< Summed over the copying threads.
  std::uint64_t kernel_ns = 0;  ///< Summed over batches, which may overlap.
  std::uint64_t bytes_to_device = 0;
  std::uint64_t bytes_from_device = 0;

  void operator+=(const Measurements& more);
};

struct Outcome {
  Outcome() = default;
  explicit Outcome(const std::vector<Reduction>& reductions);
  /// Adds the outcome of the iterations that come next.
  void append(const Outcome& later, const std::vector<Reduction>& reductions);

  /// Sequential if the node does not have the kernel's code yet, and has done nothing.
  Backend backend = Backend::sequential;
  Fallback fallback = Fallback::none;
  base::Filler<2> filler;
  std::uint32_t failure_site = 0;  ///< Of the first iteration that failed.
  std::array<std::int32_t, 2> failure_operands{};
  std::array<vm::Value, kMaxReductions> accumulators{};
  Measurements measured;
};

/// Nanoseconds since it was made.
class Stopwatch {
 public:
  std::uint64_t elapsed() const { return std::chrono::nanoseconds(std::chrono::steady_clock::now() - start_).count(); }

 private:
  std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
};

/// Where the `index`th of `parts` nearly equal parts of `total` begins.
inline std::uint64_t part_start(std::uint64_t total, std::uint64_t parts, std::uint64_t index) {
  return static_cast<std::uint64_t>(Wide{total} * index / parts);
}

inline std::uint64_t divide_up(std::uint64_t dividend, std::uint64_t divisor) {
  return (dividend + divisor - 1) / divisor;
}

}  // namespace cojvm::gpu
