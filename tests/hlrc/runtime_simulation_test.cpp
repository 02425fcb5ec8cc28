#include "tests/hlrc/runtime_simulation.hpp"

#include <gtest/gtest.h>

#include "tests/hlrc/seeds.hpp"

namespace cojvm::test {
namespace {

TEST(RuntimeSimulation, KeepsItsInvariantsAndEnds) {
  const Seeds seeds(200);
  Tallies sums{};
  for (std::uint64_t seed = seeds.first; seed < seeds.end; ++seed) {
    const RuntimeOutcome outcome = simulate_runtime(seed);
    ASSERT_FALSE(outcome.violation) << *outcome.violation << "; " << Seeds::replay_hint(seed);
    for (std::size_t tally = 0; tally < sums.size(); ++tally) sums[tally] += outcome.tallies[tally];
  }
  RecordProperty("tallies", testing::PrintToString(sums));
  if (!seeds.are_enough) return;
  for (std::size_t tally = 0; tally < sums.size(); ++tally) EXPECT_GT(sums[tally], 0U) << "tally " << tally;
}

TEST(RuntimeSimulation, ASeedGivesTheSameRunAgain) {
  for (std::uint64_t seed = 1; seed <= 3; ++seed)
    EXPECT_EQ(simulate_runtime(seed).tallies, simulate_runtime(seed).tallies);
  EXPECT_NE(simulate_runtime(1).tallies, simulate_runtime(2).tallies);
}

struct Planted {
  const char* name;
  Defect defect;
  /// Part of what the check says that has to notice it.
  const char* complaint;
};

class PlantedDefect : public testing::TestWithParam<Planted> {};

TEST_P(PlantedDefect, IsCaught) {
  constexpr unsigned kWanted = 3;
  unsigned caught = 0;
  std::string complaints;
  for (std::uint64_t seed = 1; seed <= 300 && caught < kWanted; ++seed) {
    const std::string complaint = simulate_runtime(seed, GetParam().defect).violation.value_or("");
    caught += complaint.find(GetParam().complaint) != std::string::npos;
    complaints += complaint;
  }
  EXPECT_EQ(caught, kWanted) << complaints;
}

INSTANTIATE_TEST_SUITE_P(RuntimeSimulation, PlantedDefect,
                         testing::Values(Planted{"MonitorGrant", Defect::plain_monitor_grant, "under a monitor"},
                                         Planted{"Notification", Defect::lost_notification, "waits for ever"},
                                         Planted{"VolatileGrant", Defect::plain_volatile_grant, "not the latest"},
                                         Planted{"Barrier", Defect::barrier_without_acquire, "after a barrier"},
                                         Planted{"EscapeInPage", Defect::unnoted_pages, "was freed"},
                                         Planted{"EscapeInMessage", Defect::unnoted_messages, "was freed"},
                                         Planted{"EscapeInGuest", Defect::unnoted_guests, "was freed"},
                                         Planted{"SplitMap", Defect::blank_split_maps, "narrow field"},
                                         Planted{"Collection", Defect::plain_collection_rounds, "was freed"},
                                         Planted{"Cards", Defect::no_cards, "without a dirty card"},
                                         Planted{"NarrowField", Defect::no_slot_split, "narrow field"},
                                         Planted{"WideField", Defect::every_slot_split, "is torn"}),
                         [](const auto& test) { return test.param.name; });

}  // namespace
}  // namespace cojvm::test
