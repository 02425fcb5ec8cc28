#pragma once

// Every class and member of the class library that the VM counts on enrols here, so that a test can hold them all
// against a JDK. Most are otherwise looked up only when first used.

#include <algorithm>
#include <string_view>
#include <vector>

namespace cojvm::vm::jdk {

/// A range of Java's releases.
struct Releases {
  unsigned first = 0, last = ~0U;

  bool operator==(const Releases&) const = default;
  bool include(unsigned release) const { return first <= release && release <= last; }
  Releases operator&(Releases other) const { return {std::max(first, other.first), std::min(last, other.last)}; }
};
inline constexpr Releases kOnly17{17, 17}, kOnly21{21, 21}, kUntil21{17, 21}, kSince21{21}, kSince25{25};

struct Expectation {
  std::string_view owner;
  /// Both are empty for the class itself.
  std::string_view name;
  std::string_view descriptor;
  Releases releases;
};

/// Complete once static initialisation is over.
inline std::vector<Expectation>& expectations() noexcept {
  static std::vector<Expectation> all;
  return all;
}

}  // namespace cojvm::vm::jdk
