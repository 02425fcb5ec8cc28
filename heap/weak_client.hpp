#pragma once

#include <algorithm>
#include <functional>
#include <span>
#include <vector>

#include "heap/object.hpp"

namespace cojvm::heap {

using ObjectVisitor = std::function<void(Object*)>;

/// The words on a node's stacks that may be pointers to memory outside the heap.
class NativePointers {
 public:
  explicit NativePointers(std::vector<std::uintptr_t> words) : words_(std::move(words)) { std::ranges::sort(words_); }

  bool reach(const void* start, std::size_t bytes) const {
    const auto begin = reinterpret_cast<std::uintptr_t>(start);
    const auto word = std::ranges::lower_bound(words_, begin);
    return word != words_.end() && *word - begin < bytes;
  }

 private:
  std::vector<std::uintptr_t> words_;
};

/// The keeper of tables that mention objects without keeping them alive. Only a collection of the cluster can tell that
/// such an object is dead, so a node's own collections keep them all. Called as a Client is.
class WeakClient {
 public:
  /// Stands for every class in `classes_known_by_id`.
  static constexpr ClassId kAnyClass{};

  virtual ~WeakClient() = default;
  /// The objects that the tables mention. They may be null, or lie in any node's slice.
  virtual void visit_weak_roots(const ObjectVisitor& visit) = 0;
  /// Those that must stay, because a thread is using what the tables say of them.
  virtual void visit_roots_in_use(const NativePointers& pointers, const ObjectVisitor& visit) = 0;
  /// Classes that a thread is using, and of which the node may know only the id. The first node knows every Shape.
  virtual std::vector<ClassId> classes_known_by_id() = 0;
  /// Ends every collection of the cluster, with the weak roots that nothing reaches, not even a finalizer. They are
  /// sorted, and must not be read.
  virtual void forget(std::span<Object* const> dead) = 0;
};

}  // namespace cojvm::heap
