#include "dsm/survey.hpp"

#include <gtest/gtest.h>

namespace cojvm::dsm {
namespace {

Surroundings place(const std::string& kernel, unsigned first_core, unsigned cores, const std::string& gpus = "all",
                   base::CpuQuota quota = {}) {
  Surroundings node{.kernel = kernel, .quota = quota, .gpus = gpus};
  for (unsigned core = first_core; core < first_core + cores; ++core) CPU_SET(core, &node.cores);
  return node;
}

unsigned share_of(const Survey& survey) { return survey.topology.cores_on_host / survey.topology.nodes_on_host; }

TEST(Survey, NodesOnOneHostShareItsCoresAndGpus) {
  const Survey survey = share_out(std::array{place("a", 0, 8), place("b", 0, 4), place("a", 0, 8)}, 2);
  EXPECT_EQ(survey.topology.cluster_cores, 12U);
  EXPECT_EQ(share_of(survey), 4U);
  EXPECT_EQ(survey.topology.rank_on_host, 1U);
  EXPECT_EQ(survey.nodes_on_gpus, 2U);
  EXPECT_EQ(survey.rank_on_gpus, 1U);
}

TEST(Survey, ContainersKeepWhatTheyWereGiven) {
  const Survey survey = share_out(std::array{place("a", 0, 2, "nvidia0"), place("a", 2, 6, "nvidia1")}, 1);
  EXPECT_EQ(survey.topology.cluster_cores, 8U);
  EXPECT_EQ(share_of(survey), 6U);
  EXPECT_EQ(survey.nodes_on_gpus, 1U);
  EXPECT_EQ(survey.rank_on_gpus, 0U);
}

TEST(Survey, ContainersWithCoresOfTheirOwnMayStillShareAGpu) {
  EXPECT_EQ(share_out(std::array{place("a", 0, 2, "nvidia0"), place("a", 2, 2, "nvidia0")}, 0).nodes_on_gpus, 2U);
}

TEST(Survey, AQuotaIsSharedOnlyWithinItsGroup) {
  const Surroundings first = place("a", 0, 64, "all", {4, 1});
  EXPECT_EQ(share_out(std::array{first, first}, 0).topology.cluster_cores, 4U);
  const Survey apart = share_out(std::array{first, place("a", 0, 64, "all", {4, 2})}, 0);
  EXPECT_EQ(apart.topology.cluster_cores, 8U);
  EXPECT_EQ(share_of(apart), 4U);
}

}  // namespace
}  // namespace cojvm::dsm
