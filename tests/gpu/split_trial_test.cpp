#include "gpu/split_trial.hpp"

#include <gtest/gtest.h>

#include <functional>

namespace cojvm::gpu {
namespace {

constexpr double kMilli = 1e6;
constexpr double kLeastPrice = 400 * kMilli;
constexpr double kDevices = 4;
constexpr std::size_t kBytes = std::size_t{100} << 20;

struct Course {
  double time = 0;
  unsigned split_entries = 0;
};

/// `split_time` is given the number of split entries that came directly before.
Course enter(unsigned entries, double usual_time, const std::function<double(unsigned)>& split_time) {
  SplitTrial trial(kLeastPrice);
  SplitTrial::Candidate region;
  Course course;
  for (unsigned entry = 0, in_a_row = 0; entry < entries; ++entry) {
    const bool is_split = trial.admits(region, {SplitTrial::gain_of(usual_time, kDevices), kBytes, in_a_row != 0});
    const double time = is_split ? split_time(in_a_row) : usual_time;
    if (is_split) trial.record(time, usual_time, kDevices);
    in_a_row = is_split ? in_a_row + 1 : 0;
    course.time += time;
    course.split_entries += is_split ? 1 : 0;
  }
  return course;
}

TEST(SplitTrial, ShortKernelsStayOnOneDevice) {
  EXPECT_EQ(enter(1'000'000, 0.3 * kMilli, [](unsigned) { return kMilli; }).split_entries, 0U);
}

TEST(SplitTrial, AShortProgramDoesNotSpreadItsData) {
  EXPECT_EQ(enter(100, 4 * kMilli, [](unsigned) { return kMilli; }).split_entries, 0U);
}

TEST(SplitTrial, ALongKernelIsSplitAtOnce) {
  EXPECT_EQ(enter(1, 2000 * kMilli, [](unsigned) { return 900 * kMilli; }).split_entries, 1U);
}

TEST(SplitTrial, ASplitThatGainsOnceItsDataHasSettledIsKept) {
  const Course course = enter(10'000, 4 * kMilli, [](unsigned before) { return (before < 6 ? 80 : 1.4) * kMilli; });
  EXPECT_GT(course.split_entries, 9'700U);
}

TEST(SplitTrial, ASplitThatKeepsLosingCostsLittle) {
  for (const double split_time : {5 * kMilli, 40 * kMilli, 900 * kMilli}) {
    const Course course = enter(20'000, 4 * kMilli, [&](unsigned) { return split_time; });
    EXPECT_GT(course.split_entries, 0U);
    EXPECT_LT(course.time, 1.15 * 20'000 * 4 * kMilli);
  }
}

TEST(SplitTrial, SmallLoopsFollowTheDataOnlyWhileTheSplitLasts) {
  SplitTrial trial(kLeastPrice);
  SplitTrial::Candidate large, small;
  const double small_gain = SplitTrial::gain_of(0.1 * kMilli, kDevices);
  ASSERT_TRUE(trial.admits(large, {1000 * kMilli, kBytes, false}));
  EXPECT_FALSE(trial.admits(small, {small_gain, kBytes, false}));
  EXPECT_TRUE(trial.admits(small, {small_gain, kBytes, true}));

  ASSERT_TRUE(trial.record(9000 * kMilli, 0.1 * kMilli, kDevices));
  EXPECT_FALSE(trial.admits(small, {small_gain, kBytes, true}));
  EXPECT_FALSE(trial.admits(large, {1000 * kMilli, kBytes, true}));
}

}  // namespace
}  // namespace cojvm::gpu
