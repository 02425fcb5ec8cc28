#pragma once

// The objects that a kernel may get to from one of its arguments. Finding them takes far longer than most kernels do,
// so the answer is kept until one of the references that it followed changes.

#include <atomic>
#include <memory>
#include <set>

#include "gpu/job.hpp"
#include "vm/runtime/java_thread.hpp"

namespace cojvm::gpu {

/// Where a search begins: at some elements of an array of references, or at any object.
struct Origin {
  static Origin whole(std::uintptr_t root) { return {root, -1, -1}; }
  bool is_whole() const { return first < 0; }
  auto operator<=>(const Origin&) const = default;

  std::uintptr_t root;
  std::int64_t first, end;
};

struct Reach {
  /// A reference that the search followed.
  struct Slot {
    std::uintptr_t address;
    vm::Object* value;
  };

  /// Touches the heap, and is a safepoint.
  static std::unique_ptr<Reach> find(vm::JavaThread& thread, const Paths& paths, const Origin& origin);

  /// All of these are sorted and apart.
  std::vector<hlrc::PageRun> pages;
  /// Whole pages, of the objects whose classes have a field or elements that the kernel stores to.
  std::vector<Run> writable;
  std::vector<std::uintptr_t> arrays_of_numbers;
  std::vector<Slot> slots;
  std::vector<hlrc::PageRun> pages_of_slots;

  std::set<vm::Class*> classes;
  bool has_null = false;
  /// Of the arrays that lie one reference from the origin, and two.
  std::array<std::int32_t, kRowDepths> shortest{INT32_MAX, INT32_MAX};
};

/// As Reach::find, or an earlier answer that still holds.
std::shared_ptr<const Reach> reach_from(vm::JavaThread& thread, const Paths& paths, const Origin& origin);

/// For every collection, and then again for one of the cluster.
void forget_dead_reaches(const heap::LivenessTest& is_live);
void forget_foreign_reaches();

/// Sorts the runs of pages, and joins those that touch.
void join(std::vector<hlrc::PageRun>& runs);
/// The same for runs of whole pages. Those of different widths stay apart.
void join(std::vector<Run>& runs);

}  // namespace cojvm::gpu
