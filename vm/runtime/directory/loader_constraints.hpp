#pragma once

#include <algorithm>
#include <functional>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "vm/model/value.hpp"

namespace cojvm::vm {

/// For each class name, the groups of loaders that must agree on what it means.
class LoaderConstraints {
 public:
  using Group = std::vector<Object*>;

  /// The loader and all that must agree with it; null if it is alone.
  const Group* group_of(Object* loader, std::string_view name) const {
    const auto found = groups_.find({loader, std::string(name)});
    return found == groups_.end() ? nullptr : found->second.get();
  }

  void join(Object* first, Object* second, std::string_view name) {
    std::shared_ptr<Group> larger = make_group(first, name);
    std::shared_ptr<Group> smaller = make_group(second, name);
    if (larger == smaller) return;
    if (larger->size() < smaller->size()) std::swap(larger, smaller);
    for (Object* loader : *smaller) {
      larger->push_back(loader);
      groups_[{loader, std::string(name)}] = larger;
    }
  }

  void for_each_loader(const std::function<void(Object*)>& visit) const {
    for (const auto& [key, group] : groups_) visit(key.first);
  }

  void remove_loaders(const std::function<bool(Object*)>& is_gone) {
    // Each group is cleaned once, through its first member.
    for (const auto& [key, group] : groups_) {
      if (!group->empty() && group->front() == key.first) std::erase_if(*group, is_gone);
    }
    std::erase_if(groups_, [&](const auto& entry) { return is_gone(entry.first.first) || entry.second->size() < 2; });
  }

 private:
  std::shared_ptr<Group> make_group(Object* loader, std::string_view name) {
    std::shared_ptr<Group>& group = groups_[{loader, std::string(name)}];
    if (!group) group = std::make_shared<Group>(1, loader);
    return group;
  }

  std::map<std::pair<Object*, std::string>, std::shared_ptr<Group>> groups_;
};

}  // namespace cojvm::vm
