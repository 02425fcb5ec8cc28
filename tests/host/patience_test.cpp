#include "dsm/patience.hpp"

#include <gtest/gtest.h>
#include <sched.h>

#include <thread>

namespace cojvm::dsm {
namespace {

using namespace std::chrono_literals;

TEST(Patience, LastsOnlyWhileAThreadSleepsOften) {
  if (sched_getscheduler(0) != SCHED_OTHER) GTEST_SKIP() << "the tests run under a policy of their own";
  std::jthread([] {
    std::chrono::steady_clock::time_point now{1s};
    const auto policy_after = [&](int sleeps, std::chrono::microseconds gap) {
      for (; sleeps > 0; --sleeps) note_sleep(now += gap);
      return sched_getscheduler(0);
    };
    EXPECT_EQ(policy_after(1000, 1ms), SCHED_OTHER);
    EXPECT_EQ(policy_after(200, 10us), SCHED_BATCH);
    EXPECT_EQ(policy_after(1, 1s), SCHED_OTHER);
    EXPECT_EQ(policy_after(200, 10us), SCHED_BATCH);
    allow_patience(false);
    EXPECT_EQ(policy_after(200, 10us), SCHED_OTHER);
  }).join();
}

}  // namespace
}  // namespace cojvm::dsm
