#pragma once

#include <optional>
#include <string>

#include "tests/hlrc/simulated_devices.hpp"

namespace cojvm::test {

struct Outcome {
  unsigned nodes = 0;
  std::optional<std::string> violation;
  std::map<hlrc::Event, std::uint64_t> events;
  SimulatedDevices::Fates kernel_pages;
};

/// Runs random threads, with locks, volatiles, kernels and data races, on a cluster whose size, limits and delays
/// follow from the seed. Each channel keeps its order, as the transport does; channels overtake each other freely.
Outcome simulate(std::uint64_t seed, Sabotage sabotage = Sabotage::none);

}  // namespace cojvm::test
