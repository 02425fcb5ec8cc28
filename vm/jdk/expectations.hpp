#pragma once

// Every class and member of the class library that the VM counts on enrols here, so that a test can hold them all
// against a JDK. Most are otherwise looked up only when first used.

#include <string_view>
#include <vector>

namespace cojvm::vm::jdk {

struct Expectation {
  std::string_view owner;
  /// Both are empty for the class itself.
  std::string_view name;
  std::string_view descriptor;
};

/// Complete once static initialisation is over.
inline std::vector<Expectation>& expectations() noexcept {
  static std::vector<Expectation> all;
  return all;
}

}  // namespace cojvm::vm::jdk
