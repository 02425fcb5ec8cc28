#pragma once

#include <algorithm>
#include <map>
#include <string>
#include <vector>

#include "vm/value.hpp"

namespace cojvm::vm {

/// For each class name, the groups of loaders that must agree on what it means.
class LoaderConstraints {
 public:
  using Group = std::vector<Object*>;

  /// The loader, and all that must agree with it.
  Group group_of(Object* loader, std::string_view name) const {
    const auto found = groups_.find({loader, std::string(name)});
    return found == groups_.end() ? Group{loader} : found->second;
  }

  void join(Object* first, Object* second, std::string_view name) {
    Group joined = group_of(first, name);
    if (std::ranges::count(joined, second) != 0) return;
    std::ranges::copy(group_of(second, name), std::back_inserter(joined));
    for (Object* loader : joined) groups_[{loader, std::string(name)}] = joined;
  }

 private:
  std::map<std::pair<Object*, std::string>, Group> groups_;
};

}  // namespace cojvm::vm
