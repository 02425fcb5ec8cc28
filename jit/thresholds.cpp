#include "jit/thresholds.hpp"

namespace cojvm::jit {
namespace {

constexpr Thresholds kUsual{{150, 1500}, {15'000, 100'000}, {2000, 10'000}, 30'000, 200'000, 100};
constexpr Thresholds kStressed{{1, 5}, {2, 20}, {2, 20}, 2, 200, 2};
/// Compiling all that the class library runs while it boots would take half a minute.
constexpr Thresholds kStressedInJdk{{2, 20}, {200, 2000}, {100, 500}, 200, 2000, 10};

}  // namespace

const Thresholds& Thresholds::of(const base::Options& options, const vm::Method& method) {
  if (!options.stress.compiles_early()) return kUsual;
  return method.owner->is_jdk ? kStressedInJdk : kStressed;
}

}  // namespace cojvm::jit
