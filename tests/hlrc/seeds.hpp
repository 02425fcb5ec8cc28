#pragma once

#include <fmt/core.h>

#include <cstdint>
#include <cstdlib>
#include <string>

namespace cojvm::test {

/// The seeds that a simulation runs, unless the environment asks for others.
struct Seeds {
  explicit Seeds(std::uint64_t usual_count)
      : first(setting("COJVM_FIRST_SEED", 1)),
        end(first + setting("COJVM_SEEDS", usual_count)),
        are_enough(end - first >= usual_count) {}

  static std::string replay_hint(std::uint64_t seed) {
    return fmt::format("replay with COJVM_FIRST_SEED={} COJVM_SEEDS=1\n", seed);
  }
  static std::uint64_t setting(const char* name, std::uint64_t fallback) {
    const char* value = std::getenv(name);
    return value != nullptr ? std::strtoull(value, nullptr, 10) : fallback;
  }

  std::uint64_t first;
  std::uint64_t end;
  /// To expect every rare path to have been taken.
  bool are_enough;
};

}  // namespace cojvm::test
