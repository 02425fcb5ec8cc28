#pragma once

#include <bitset>
#include <unordered_map>

#include "gpu/job.hpp"
#include "gpu/kernel/kernel.hpp"

namespace cojvm::gpu {

/// The objects that a kernel may reach from its roots, through the fields and elements that it loads.
class Reachable {
 public:
  Reachable(vm::JavaThread& thread, const Kernel& kernel, std::span<const std::uint64_t> arguments);

  bool contains(std::uintptr_t object) const;
  /// They cover all but the elements of `large_arrays`, and some of what lies between those on one page.
  std::vector<Run> runs() const;

  std::set<vm::Class*> classes;
  std::vector<Window> large_arrays;  ///< Of primitives, whole.
  bool has_null = false;             ///< Among the references that were followed.

 private:
  struct Page {
    std::bitset<dsm::kPageBytes / heap::kGranuleBytes> starts;
    Run hull{.begin = ~std::uintptr_t{0}};  ///< Of the objects that start here.
  };
  struct ClassPlan {
    const vm::Class* klass;
    std::vector<std::uint32_t> followed_offsets;
    bool follows_elements;
    bool is_written;
  };

  const ClassPlan& plan_for(ClassId id);
  void follow(vm::Object* reference);
  void visit(vm::Object* object);

  const IndirectAccesses& accesses_;
  std::unordered_map<std::uintptr_t, Page> pages_;
  std::unordered_map<ClassId, ClassPlan> plans_;
  std::vector<vm::Object*> pending_;
  // Neighbours in an array tend to share both.
  std::pair<std::uintptr_t, Page*> last_page_{};
  const ClassPlan* last_plan_ = nullptr;
};

}  // namespace cojvm::gpu
