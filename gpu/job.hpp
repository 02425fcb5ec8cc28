#pragma once

// What the node that enters a region tells the nodes that run it, and what they answer.

#include <algorithm>
#include <array>
#include <chrono>
#include <memory>
#include <string>
#include <vector>

#include "base/wire.hpp"
#include "dsm/node.hpp"
#include "gpu/bins.hpp"
#include "gpu/kernel/strands.hpp"
#include "heap/object.hpp"

namespace cojvm::gpu {

/// Unique in the cluster.
enum class KernelId : std::uint64_t {};

/// What a back end calls to run a kernel. It owns the machine code.
using KernelEntry = std::shared_ptr<void>;

/// In rising order of preference for the statistics.
enum class Backend : std::uint8_t { sequential, host, simulated, cuda };

struct FieldPlace {
  ClassId owner;
  std::uint32_t offset;

  bool operator==(const FieldPlace&) const = default;
};

/// How a kernel gets from its arguments to other objects, and what it may change there.
struct Paths {
  bool loads_reference_elements = false;
  std::vector<FieldPlace> loaded_reference_fields;
  std::vector<FieldPlace> stored_fields;
  std::vector<vm::BasicType> stored_elements;  ///< Boolean counts as byte.

  bool operator==(const Paths&) const = default;
};

/// What the analysis has found out about a kernel.
struct Traits {
  /// Checks that only the node that runs a share can prove, since it gathers the objects.
  bool checks_references = false;
  bool checks_rows = false;
  /// It writes a field whose slot has another, which others may write meanwhile.
  bool splits_slots = false;
  /// It calls a function of Math whose rounding Java leaves open.
  bool rounds_freely = false;
  /// An inner loop makes a number of passes that is not known beforehand.
  bool has_open_loops = false;
  /// It updates the heap atomically, so it must run on one device, or on one node's cores.
  bool is_indivisible = false;
  /// Its iterations may add to the same reals, which have no bins. See gpu/ordered_additions.hpp.
  bool sums_reals_in_place = false;
};

/// An array that a block's threads share. It has a header, as in the heap.
struct SharedArray {
  std::uint32_t offset;  ///< Of its header, in the block's memory.
  ClassId klass;
  std::int32_t length;
  std::uint32_t bytes;  ///< Of its elements.
};

using Sizes = std::array<std::uint32_t, 3>;

inline std::uint64_t volume_of(const Sizes& sizes) { return std::uint64_t{sizes[0]} * sizes[1] * sizes[2]; }

/// What a node needs to compile a kernel, and to find its data.
struct KernelCode {
  std::string name;
  std::string bitcode;
  unsigned dimensions = 1;
  unsigned argument_count = 0;
  std::vector<std::uint32_t> reference_arguments;
  std::vector<Reduction> reductions;
  Traits traits;
  Paths paths;
  /// The mirror of the loop's class. Nodes keep the kernel as long as that lives.
  heap::Object* owner = nullptr;
  std::vector<Bins> bins;
  /// The threads of a block; zero unless it is a block kernel, whose iteration is one thread.
  Sizes block{};
  std::vector<SharedArray> shared_arrays;

  bool is_block_kernel() const { return block[0] != 0; }
  bool has_choice() const { return std::ranges::any_of(reductions, &Reduction::is_choice); }

  bool has_ordered_reduction() const { return std::ranges::any_of(reductions, &Reduction::depends_on_order); }

  base::Bytes encode() const;
  static KernelCode decode(base::ByteView bytes);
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
  /// It travels straight from the heap, and not through a staging buffer.
  bool is_pinned = false;
  /// The kernel may write a field whose slot has another, which others may write meanwhile.
  bool has_split_slots = false;
  base::Filler<2> filler;

  std::size_t size() const { return end - begin; }
};

inline hlrc::PageRun pages_under(dsm::AddressRange range) {
  const hlrc::PageId first = dsm::page_of(range.begin);
  return {first, raw(dsm::page_of(range.end - 1)) + 1 - raw(first)};
}

inline hlrc::PageRun pages_under(const Run& run) { return pages_under(dsm::AddressRange{run.begin, run.end}); }

/// The elements of an array that each iteration of the outermost loop may use.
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

/// Where a kernel begins to follow references: at elements of an array, or anywhere in an object.
struct Start {
  Window slots;  ///< Only its address counts, if it is whole.
  bool is_whole;
  bool leads_to_stores;
  base::Filler<6> filler;
};

/// How many references may lie between an argument and a row whose range checks can be proved.
inline constexpr unsigned kRowDepths = 2;

/// The kernel's indices suit the arrays at that depth from a Start if none is shorter.
struct RowNeed {
  std::uintptr_t root;
  std::uint32_t depth;
  std::int32_t length;
};

/// What the host has made sure of before a launch, so that the kernel need not check it. The last three are only for
/// devices: on the cores, a racing store of a reference could then crash the node.
struct Proofs {
  bool provable_checks = false;
  bool references = false;  ///< None that the kernel loads is null.
  bool row_lengths = false;
  /// The kernel writes through only one argument, and no other leads to the same array.
  bool apart = false;

  auto operator<=>(const Proofs&) const = default;
};

/// Where the functions of Math come from.
enum class MathSource : std::uint8_t { interpreter, gpu };

/// A range of the outermost loop's iterations.
struct Job {
  KernelId kernel{};
  bool wants_device = false;
  /// It is shared out among the nodes, and among each node's devices.
  bool is_split = false;
  MathSource math = MathSource::interpreter;
  /// As far as the arguments tell. The node that gathers the objects has the last word.
  Proofs proofs;
  bool may_fail = true;  ///< Even if all of those hold.
  Strands strands;       ///< Of the whole nest.
  std::uint64_t first = 0;
  Extents extents{1, 1, 1};
  double operations = 0;  ///< An estimate, for each outermost iteration.
  /// The passes of the first counted loop inside an iteration; zero if there is none.
  std::uint64_t inner_passes = 0;
  bool is_work_known = false;  ///< Else `operations` is a mere guess.
  std::vector<std::uint64_t> arguments;
  // The rest is for a device, and for the choice whether to split.
  std::vector<Window> windows;  ///< One for each array.
  std::vector<Run> fields;
  std::vector<Start> starts;
  std::vector<RowNeed> row_needs;

  Sizes blocks{};  ///< Of a block kernel, which has one iteration.
  /// It runs in order, on the calling thread.
  bool is_serial = false;

  std::uint64_t inner_iterations() const { return extents[1] * extents[2]; }
  double total_operations() const { return operations * static_cast<double>(extents[0]); }
  /// The `index`th of `parts` nearly equal parts, each of whole granules. It may be empty.
  Job part(std::uint64_t granule, std::uint64_t parts, std::uint64_t index) const;

  base::Bytes encode() const;
  static Job decode(base::ByteView bytes);
};

/// Why a node that was asked for its device used its cores.
enum class Fallback : std::uint8_t { none, no_device, too_large, too_many_additions, device_error };

struct Measurements {
  std::uint64_t compile_ns = 0;
  std::uint64_t copy_ns = 0;    ///< Summed over the copying threads.
  std::uint64_t kernel_ns = 0;  ///< Summed over batches, which may overlap.
  std::uint64_t bytes_to_device = 0;
  std::uint64_t bytes_from_device = 0;
  std::uint64_t queued = 0;  ///< Short kernels that joined a device's queue, where nobody times them.

  void operator+=(const Measurements& more);
};

struct Outcome {
  /// Adds the outcome of the iterations that come next.
  void append(const Outcome& later, const KernelCode& code);

  /// Sequential if nothing has run.
  Backend backend = Backend::sequential;
  Fallback fallback = Fallback::none;
  std::uint32_t failure_site = 0;  ///< Of the first iteration that failed.
  std::array<std::int32_t, 2> failure_operands{};
  std::vector<Total> totals;  ///< One for each reduction, or none if nothing has run.
  Measurements measured;
  base::Bytes bins;

  base::Bytes encode() const;
  static Outcome decode(base::ByteView bytes);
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

/// As `part_start`, for parts of whole granules.
inline std::uint64_t part_start(std::uint64_t total, std::uint64_t granule, std::uint64_t parts, std::uint64_t index) {
  return std::min(total, part_start(divide_up(total, granule), parts, index) * granule);
}

}  // namespace cojvm::gpu
