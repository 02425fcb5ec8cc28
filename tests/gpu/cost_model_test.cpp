#include "gpu/cost_model.hpp"

#include <gtest/gtest.h>

namespace cojvm::gpu {
namespace {

constexpr double kMilli = 1e6;
constexpr double kTimeToMoveData = 500 * kMilli;

Trial after_a_few_usual_runs() {
  Trial trial;
  for (int run = 0; run < 10; ++run) trial.record_usual(1, kMilli);
  return trial;
}

TEST(Trial, OutlastsManyEntriesThatEachBringNewData) {
  Trial trial = after_a_few_usual_runs();
  for (int layer = 0; layer < 48; ++layer) trial.record_bold(10 * kMilli, kMilli, kTimeToMoveData);
  EXPECT_TRUE(trial.is_open());
}

TEST(Trial, EndsIfItStillLosesOnceAllDataCouldHaveMoved) {
  Trial trial = after_a_few_usual_runs();
  for (int entry = 0; entry < 64; ++entry) trial.record_bold(10 * kMilli, kMilli, kTimeToMoveData);
  EXPECT_FALSE(trial.is_open());
}

}  // namespace
}  // namespace cojvm::gpu
