#pragma once

// A class lives as long as its mirror. Its instances, its activations and the VM's own pointers to it keep the mirror
// alive, and the mirror keeps all that the class has linked to (see attachments.hpp). So the VM's tables may hold a
// class, and whatever it needs, without being roots. Every node forgets a dead class in the same collection, and its
// id may then be given out again.

#include <span>

#include "heap/weak_client.hpp"
#include "vm/runtime/classes/class_table.hpp"

namespace cojvm::vm {

/// What one collection has found dead. The classes are still whole; the objects must not be read.
class Deaths {
 public:
  explicit Deaths(std::span<Object* const> sorted_objects);

  bool include(Object* object) const { return std::ranges::binary_search(objects_, object); }
  bool include(const Class& klass) const { return !klass.is_permanent && include(klass.mirror); }
  bool include(ClassId id) const { return std::ranges::binary_search(classes_, id, {}, &Class::id); }
  /// In the order of their ids.
  const std::vector<Class*>& classes() const { return classes_; }

 private:
  std::span<Object* const> objects_;
  std::vector<Class*> classes_;
};

/// Something that the node keeps about classes or objects without keeping them alive. It must exist before the first
/// collection, and is never destroyed. The collector calls it while the node's threads are stopped, so its locks must
/// not be held across a safepoint.
class WeakTable {
 public:
  WeakTable() noexcept;
  WeakTable(const WeakTable&) = delete;
  WeakTable& operator=(const WeakTable&) = delete;
  virtual ~WeakTable() = default;

  /// These two are as in heap::WeakClient. The mirrors of the node's classes need not be visited.
  virtual void visit_weak_roots(const heap::ObjectVisitor& /*visit*/) {}
  virtual void visit_roots_in_use(const heap::NativePointers& /*pointers*/, const heap::ObjectVisitor& /*visit*/) {}
  virtual void forget(const Deaths& deaths) = 0;
};

/// While it exists, the class with this id is not unloaded, even if this node has not met it. By default no class is.
class ClassPin {
 public:
  explicit ClassPin(ClassId id = heap::WeakClient::kAnyClass);
  ~ClassPin();
  ClassPin(const ClassPin&) = delete;
  ClassPin& operator=(const ClassPin&) = delete;

  ClassId id() const { return id_; }

 private:
  ClassId id_;
};

/// On the first node, for each new class: asks for a collection once much metadata may be garbage, which -Xmx does not
/// count.
void account_for_metadata(const Class& klass);
/// How many classes with a class file this node has unloaded.
std::uint64_t unloaded_class_count();
/// While this stays the same, no class dies, and no object that any node's WeakTable mentions.
std::uint64_t unloading_epoch();

heap::WeakClient& class_unloader();

}  // namespace cojvm::vm
