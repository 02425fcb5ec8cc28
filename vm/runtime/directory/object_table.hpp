#pragma once

#include <mutex>
#include <unordered_map>

#include "heap/weak_client.hpp"
#include "vm/model/value.hpp"

namespace cojvm::vm {

/// The objects that the cluster has agreed on: the first one proposed for a key stands. They are no roots.
template <typename Key, typename Hash = std::hash<Key>>
class ObjectTable {
 public:
  Object* find(const Key& key) {
    const std::lock_guard lock(mutex_);
    const auto found = objects_.find(key);
    return found == objects_.end() ? nullptr : found->second;
  }

  /// Returns the one that stands.
  Object* propose(const Key& key, Object* object) {
    const std::lock_guard lock(mutex_);
    return objects_.try_emplace(key, object).first->second;
  }

  void for_each_object(const heap::ObjectVisitor& visit) {
    const std::lock_guard lock(mutex_);
    for (const auto& [key, object] : objects_) visit(object);
  }

  void remove_if(const std::function<bool(const Key&, Object*)>& is_gone) {
    const std::lock_guard lock(mutex_);
    std::erase_if(objects_, [&](const auto& entry) { return is_gone(entry.first, entry.second); });
  }

 private:
  std::mutex mutex_;
  std::unordered_map<Key, Object*, Hash> objects_;
};

}  // namespace cojvm::vm
