#pragma once

#include <dlfcn.h>
#include <fmt/core.h>

#include "gpu/device/device.hpp"

namespace cojvm::gpu {

/// One of NVIDIA's libraries, loaded for the life of the node. Throws NoDevice if it or a function is missing.
class SharedLibrary {
 public:
  SharedLibrary(std::string_view description, const std::vector<std::string>& candidates) : description_(description) {
    for (const std::string& file : candidates) {
      if (handle_ == nullptr) handle_ = dlopen(file.c_str(), RTLD_NOW | RTLD_LOCAL);
    }
    if (handle_ == nullptr) throw NoDevice{fmt::format("{} ({}) is not installed", description, candidates[0])};
  }

  void* require(const char* name) const {
    if (void* function = dlsym(handle_, name)) return function;
    throw NoDevice{fmt::format("{} is too old: it lacks {}", description_, name)};
  }

 private:
  std::string_view description_;
  void* handle_ = nullptr;
};

}  // namespace cojvm::gpu

// This declares a member that points to a function of `library_`. CUDA's headers map many names to versioned ones,
// which must be expanded before they are quoted.
// NOLINTBEGIN(bugprone-macro-parentheses)
#define COJVM_QUOTE(name) #name
#define COJVM_LIBRARY_FUNCTION(member, name) \
  decltype(&name) member = reinterpret_cast<decltype(&name)>(library_.require(COJVM_QUOTE(name)))
// NOLINTEND(bugprone-macro-parentheses)
