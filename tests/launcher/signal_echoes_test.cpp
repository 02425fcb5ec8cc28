#include "vm/jdk/signal_echoes.hpp"

#include <gtest/gtest.h>

#include <csignal>

namespace cojvm::vm::jdk {
namespace {

using namespace std::chrono_literals;

const SignalEchoes::Clock::time_point kStart{1h};

TEST(SignalEchoes, ASignalToAllCountsOnceEachTime) {
  SignalEchoes echoes;
  for (const unsigned first : {0, 2}) {
    EXPECT_TRUE(echoes.is_news(SIGUSR1, first, kStart));
    EXPECT_FALSE(echoes.is_news(SIGUSR1, 1, kStart));
    EXPECT_FALSE(echoes.is_news(SIGUSR1, 2 - first, kStart));
  }
}

TEST(SignalEchoes, RepeatsOtherSignalsAndLaterOnesAreNews) {
  SignalEchoes echoes;
  EXPECT_TRUE(echoes.is_news(SIGUSR1, 1, kStart));
  EXPECT_TRUE(echoes.is_news(SIGUSR1, 1, kStart));
  EXPECT_TRUE(echoes.is_news(SIGTERM, 2, kStart));
  EXPECT_TRUE(echoes.is_news(SIGUSR1, 2, kStart + SignalEchoes::kPause + 1s));
}

}  // namespace
}  // namespace cojvm::vm::jdk
