#include <thread>

#include "tests/cluster/test_node.hpp"

namespace cojvm::test {
namespace {

using monitors::Access;
using monitors::WaitResult;
using std::chrono::steady_clock;

void share_cells(unsigned count) {
  for (unsigned slot = 0; slot < count; ++slot) {
    cluster().on_node(slot % cluster().count(), [&](Mutator& thread) { cluster().shared(slot) = new_cell(thread); });
  }
}

void expect_value(unsigned slot, std::int64_t value) {
  cluster().on_each_node([&](Mutator& /*thread*/) { EXPECT_EQ(cluster().shared(slot)->value, value); });
}

TEST(Monitors, ContendedCountersLoseNothing) {
  constexpr int kRounds = 2000;
  share_cells(3);
  cluster().in_threads(3, [](Mutator& thread, unsigned /*number*/) {
    for (int round = 0; round < kRounds; ++round) {
      const Synchronized outer(thread, cluster().shared(round % 2));
      ++cluster().shared(round % 2)->value;
      if (round % 100 != 0) continue;
      const Synchronized inner(thread, cluster().shared(2));
      ++cluster().shared(2)->value;
    }
  });
  expect_value(0, 3 * cluster().count() * kRounds / 2);
  expect_value(1, 3 * cluster().count() * kRounds / 2);
  expect_value(2, 3 * cluster().count() * kRounds / 100);
}

TEST(Monitors, OnlyTheOwnerMayExitWaitOrNotify) {
  share_cells(1);
  cluster().on_each_node([](Mutator& thread) {
    Cell* cell = cluster().shared(0);
    EXPECT_FALSE(cluster().monitors.exit(thread, cell));
    EXPECT_FALSE(cluster().monitors.notify(thread, cell));
    EXPECT_FALSE(cluster().monitors.notify_all(thread, cell));
    EXPECT_EQ(cluster().monitors.wait(thread, cell, std::nullopt), WaitResult::not_owner);
  });
}

TEST(Monitors, DeepRecursionSurvivesAWait) {
  constexpr int kDepth = 40'000;
  share_cells(1);
  cluster().in_threads(2, [](Mutator& thread, unsigned /*number*/) {
    Cell* cell = cluster().shared(0);
    for (int depth = 0; depth < kDepth; ++depth) cluster().monitors.enter(thread, cell);
    EXPECT_EQ(cluster().monitors.wait(thread, cell, steady_clock::now() + std::chrono::milliseconds(2)),
              WaitResult::timed_out);
    for (int depth = 0; depth < kDepth; ++depth) ASSERT_TRUE(cluster().monitors.exit(thread, cell));
    EXPECT_FALSE(cluster().monitors.holds(thread, cell));
  });
}

TEST(Monitors, ThreadsTakeTurnsByWaitAndNotifyAll) {
  constexpr int kLaps = 40;
  const unsigned players = 2 * cluster().count();
  share_cells(1);
  cluster().in_threads(2, [&](Mutator& thread, unsigned number) {
    Cell* turn = cluster().shared(0);
    for (int lap = 0; lap < kLaps; ++lap) {
      const Synchronized lock(thread, turn);
      while (turn->value % players != number) {
        ASSERT_EQ(cluster().monitors.wait(thread, turn, std::nullopt), WaitResult::notified);
      }
      ++turn->value;
      cluster().monitors.notify_all(thread, turn);
    }
  });
  expect_value(0, kLaps * players);
}

// Under the lock, `waiting` counts the wait set exactly only if every notification reaches one waiter.
TEST(Monitors, NoNotificationIsLostToATimeOutOrInterrupt) {
  share_cells(3);
  cluster().in_threads(3, [](Mutator& thread, unsigned number) {
    Cell* lock_and_waiting = cluster().shared(0);
    Cell* in_flight = cluster().shared(1);
    for (int round = 0; round < 150; ++round) {
      const Synchronized lock(thread, lock_and_waiting);
      if ((round + number) % 3 == 0 && lock_and_waiting->value > 0) {
        --lock_and_waiting->value;
        ++in_flight->value;
        cluster().monitors.notify(thread, lock_and_waiting);
        continue;
      }
      ++lock_and_waiting->value;
      std::jthread interrupter;
      if (round % 10 == 0) interrupter = std::jthread([&] { thread.interrupt(); });
      const WaitResult result =
          cluster().monitors.wait(thread, lock_and_waiting, steady_clock::now() + std::chrono::microseconds(round * 3));
      ASSERT_GE(--(result == WaitResult::notified ? in_flight : lock_and_waiting)->value, 0);
      interrupter = {};
      thread.clear_interrupt();
    }
  });
  expect_value(0, 0);
  expect_value(1, 0);
}

TEST(Monitors, AnObjectMayBePublishedWhileLocked) {
  cluster().on_each_node([](Mutator& thread) {
    if (cluster().self() == 0) {
      Cell* cell = new_cell(thread);
      const Synchronized lock(thread, cell);
      store(thread, cluster().shared(0), cell);
      thread.sleep(steady_clock::now() + std::chrono::milliseconds(5));
      cell->value = 7;
      return;
    }
    while (load(thread, cluster().shared(0)) == nullptr) std::this_thread::yield();
    const Synchronized lock(thread, cluster().shared(0));
    EXPECT_EQ(cluster().shared(0)->value, 7);
  });
}

TEST(Volatiles, AtomicAddsAndCompareAndSetsLoseNothing) {
  constexpr int kRounds = 10'000;
  share_cells(2);
  cluster().in_threads(3, [](Mutator& thread, unsigned /*number*/) {
    std::int64_t& added = cluster().shared(0)->value;
    std::int64_t& swapped = cluster().shared(1)->value;
    for (int round = 0; round < kRounds; ++round) {
      access(thread, added, Access::write, [](auto atomic) { return atomic.fetch_add(1); });
    }
    for (int done = 0; done < kRounds;) {
      std::int64_t seen = load(thread, swapped);
      done += access(thread, swapped, Access::write,
                     [&](auto atomic) { return atomic.compare_exchange_strong(seen, seen + 1); });
    }
  });
  expect_value(0, 3 * cluster().count() * kRounds);
  expect_value(1, 3 * cluster().count() * kRounds);
}

TEST(Volatiles, PingPongCarriesPlainData) {
  constexpr int kLaps = 100;
  share_cells(2);
  cluster().on_each_node([](Mutator& thread) {
    Cell* turn = cluster().shared(0);
    Cell* data = cluster().shared(1);
    for (std::int64_t mine = cluster().self(); mine < kLaps * cluster().count(); mine += cluster().count()) {
      while (load(thread, turn->value) != mine) std::this_thread::yield();
      ASSERT_EQ(data->left == nullptr ? 0 : data->left->value, mine);
      data->left = new_cell(thread, mine + 1);
      store(thread, turn->value, mine + 1);
    }
  });
}

TEST(Volatiles, StoresAreNotBufferedPastLoads) {
  constexpr int kTrials = 300;
  constexpr int kSpacing = 40;
  for (unsigned side = 0; side < 2; ++side) {
    cluster().on_node(side % cluster().count(), [&](Mutator& thread) {
      cluster().shared<Object>(side) = new_array(thread, heap::Content::bytes4, kTrials * kSpacing);
      cluster().shared<Object>(2 + side) = new_array(thread, heap::Content::bytes4, kTrials);
    });
  }
  const auto elements = [](unsigned slot) { return cluster().shared<Object>(slot)->elements<int>(); };
  cluster().in_threads(2, [&](Mutator& thread, unsigned side) {
    for (int trial = 0; side < 2 && trial < kTrials; ++trial) {
      load(thread, elements(1 - side)[trial * kSpacing]);  // A copy that could go stale.
      store(thread, elements(side)[trial * kSpacing], 1);
      elements(2 + side)[trial] = load(thread, elements(1 - side)[trial * kSpacing]);
    }
  });
  cluster().on_node(0, [&](Mutator& /*thread*/) {
    for (int trial = 0; trial < kTrials; ++trial) EXPECT_GT(elements(2)[trial] + elements(3)[trial], 0) << trial;
  });
}

}  // namespace
}  // namespace cojvm::test
