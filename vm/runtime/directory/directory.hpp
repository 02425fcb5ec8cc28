#pragma once

#include "vm/runtime/directory/class_ids.hpp"
#include "vm/runtime/directory/class_names.hpp"
#include "vm/runtime/directory/collection_log.hpp"
#include "vm/runtime/directory/module_table.hpp"
#include "vm/runtime/directory/object_table.hpp"
#include "vm/runtime/directory/placement.hpp"

namespace cojvm::vm {

/// A constant pool entry, or an invokedynamic instruction.
struct LinkKey {
  static constexpr std::uint16_t kNoMethod = 0xFFFF;
  ClassId owner;
  std::uint16_t method_index;
  std::uint16_t position;
  bool operator==(const LinkKey&) const = default;

  struct Hash {
    std::size_t operator()(const LinkKey& key) const { return std::bit_cast<std::uint64_t>(key); }
  };
};

/// What the program has asked to be told about memory. A threshold of zero is off.
struct MemoryWatch {
  std::atomic<std::uint64_t> usage_threshold{0};
  std::atomic<std::uint64_t> collection_threshold{0};
  std::atomic<bool> is_verbose{false};
  std::atomic<bool> has_notifier{false};
  std::atomic<std::int64_t> peak_class_bytes{0};
};

/// All that the first node's VM keeps for the whole cluster. The other nodes reach it by calls, and cache some answers.
///
/// Each part locks itself, and holds its lock neither across a safepoint nor while it touches the heap. No part keeps a
/// class or a loader alive.
struct Directory final : WeakTable {
  /// Every class of the cluster is in the first node's class_table, under one of these.
  ClassIds class_ids;
  ConstrainedNames class_names;
  ModuleTable modules;
  /// By their text.
  ObjectTable<std::string> interned_strings;
  /// An Object[] of results, or the LinkageError to throw every time. Each is attached to its key's class.
  ObjectTable<LinkKey, LinkKey::Hash> link_outcomes;
  Placement threads;
  CollectionLog collections;
  MemoryWatch memory_watch;

  // These are retained.
  std::atomic<Object*> main_thread_group{nullptr};
  /// For when not even an OutOfMemoryError can be made.
  std::atomic<Object*> out_of_memory_error{nullptr};
  /// For the handler of faults in mapped files, which can make nothing.
  std::atomic<Object*> mapped_fault_error{nullptr};

 private:
  void visit_weak_roots(const heap::ObjectVisitor& visit) override;
  void forget(const Deaths& deaths) override;
};

/// Only on the first node.
Directory& directory();

}  // namespace cojvm::vm
