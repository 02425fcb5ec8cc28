#include "tests/hlrc/simulation.hpp"

#include <gtest/gtest.h>

#include <csignal>

#include "tests/hlrc/seeds.hpp"

namespace cojvm::test {
namespace {

std::string replay_hint;

// A failed COJVM_CHECK aborts, and must name its seed too.
extern "C" void print_replay_hint(int /*signal*/) {
  std::ignore = write(STDERR_FILENO, replay_hint.data(), replay_hint.size());
}

TEST(Simulation, ReadsFollowTheMemoryModel) {
  const Seeds seeds(400);
  std::signal(SIGABRT, print_replay_hint);
  std::map<hlrc::Event, std::uint64_t> events;
  unsigned most_nodes = 0;
  for (std::uint64_t seed = seeds.first; seed < seeds.end; ++seed) {
    replay_hint = Seeds::replay_hint(seed);
    const Outcome outcome = simulate(seed);
    ASSERT_FALSE(outcome.violation) << *outcome.violation << " on " << outcome.nodes << " nodes; " << replay_hint;
    for (const auto& [event, times] : outcome.events) events[event] += times;
    most_nodes = std::max(most_nodes, outcome.nodes);
  }
  std::signal(SIGABRT, SIG_DFL);
  if (!seeds.are_enough) return;
  EXPECT_EQ(most_nodes, kMaxNodes);
  for (const auto& [event, times] : events) EXPECT_GT(times, 0U) << "event " << +raw(event) << " never happened";
}

TEST(Simulation, AKernelsPagesMeetEveryFate) {
  bool has_met_all = false;
  for (std::uint64_t seed = 1; seed <= 100 && !has_met_all; ++seed) {
    const auto [kept, borrowed, taken_while_running, brought_back] = simulate(seed).kernel_pages;
    has_met_all = kept != 0 && borrowed != 0 && taken_while_running != 0 && brought_back > taken_while_running;
  }
  EXPECT_TRUE(has_met_all);
}

TEST(Simulation, NoticesACarelessGift) {
  unsigned caught = 0;
  for (std::uint64_t seed = 1; seed <= 100 && caught == 0; ++seed)
    caught +=
        simulate(seed, Sabotage::careless_gift).violation.value_or("").find("both have token") != std::string::npos;
  EXPECT_EQ(caught, 1U);
}

class PlantedFault : public testing::TestWithParam<Sabotage> {};

TEST_P(PlantedFault, IsCaught) {
  constexpr unsigned kWanted = 5;
  unsigned caught = 0;
  for (std::uint64_t seed = 1; seed <= 100 && caught < kWanted; ++seed) {
    const Outcome outcome = simulate(seed, GetParam());
    caught += outcome.violation && outcome.violation->find(" read ") != std::string::npos;
  }
  EXPECT_EQ(caught, kWanted);
}

INSTANTIATE_TEST_SUITE_P(Simulation, PlantedFault,
                         testing::Values(Sabotage::dropped_notice, Sabotage::late_diff, Sabotage::plain_token,
                                         Sabotage::unguarded_references, Sabotage::lost_snapshot));

}  // namespace
}  // namespace cojvm::test
