#include "vm/runtime/placement/balancer.hpp"

#include <gtest/gtest.h>

namespace cojvm::vm {
namespace {

using Seconds = Balancer::Seconds;

constexpr Seconds kInterval{0.025};

/// A program whose threads share their nodes' cores fairly, and lose a part of their time while they are apart.
class Model {
 public:
  struct Thread {
    unsigned node;
    /// Of its time, while another talker is on another node.
    double loss = 0;
    double demand = 1;
    bool is_movable = true;
  };

  Model(std::vector<unsigned> cores, std::vector<Thread> threads)
      : threads(std::move(threads)), cores_(cores), balancer_(std::move(cores)) {}

  /// Returns the work done, in cores.
  double run(Seconds time) {
    double work = 0;
    for (Seconds now{}; now < time; now += kInterval) {
      std::vector<ThreadLoad> loads;
      for (std::size_t index = 0; index < threads.size(); ++index) {
        loads.push_back(load_of(index));
        work += loads.back().computing * (kInterval / time);
      }
      for (const Move& move : balancer_.decide(loads, kInterval)) {
        EXPECT_TRUE(threads[raw(move.thread)].is_movable);
        threads[raw(move.thread)].node = raw(move.to);
        moves.push_back(move);
      }
    }
    return work;
  }

  std::size_t count_on(unsigned node) const { return std::ranges::count(threads, node, &Thread::node); }

  std::vector<Thread> threads;
  std::vector<Move> moves;

 private:
  ThreadLoad load_of(std::size_t index) const {
    const Thread& thread = threads[index];
    const auto loss_of = [&](const Thread& one) {
      const auto is_distant_talker = [&](const Thread& other) { return other.loss > 0 && other.node != one.node; };
      return std::ranges::any_of(threads, is_distant_talker) ? one.loss : 0;
    };
    double demand = 0;
    for (const Thread& other : threads) demand += other.node == thread.node ? other.demand * (1 - loss_of(other)) : 0;
    const double share = std::min(1.0, cores_[thread.node] / demand);
    return {ThreadId{index}, static_cast<NodeId>(thread.node), thread.is_movable,
            share * thread.demand * (1 - loss_of(thread)), thread.demand * loss_of(thread)};
  }

  std::vector<unsigned> cores_;
  Balancer balancer_;
};

TEST(Balancer, LeavesComputingThreadsAlone) {
  Model model({1, 1}, {{0}, {1}, {1}});
  model.run(Seconds(5));
  EXPECT_TRUE(model.moves.empty());
}

TEST(Balancer, TakesNoCollectorForARivalOfItsNodesThread) {
  Balancer balancer({1, 1});
  const ThreadLoad loads[] = {{ThreadId{0}, kFirstNode, false, 0.4, 0, true}, {ThreadId{1}, kFirstNode, true, 0.6, 0}};
  for (int interval = 0; interval < 100; ++interval) EXPECT_TRUE(balancer.decide(loads, kInterval).empty());
}

TEST(Balancer, SpreadsSlowThreadsOnlyIfTheyWaitForACore) {
  const auto moves_with = [](int ready_threads) {
    Balancer balancer({1, 1});
    const ThreadLoad loads[] = {{ThreadId{0}, kFirstNode, true, 0.2, 0}, {ThreadId{1}, kFirstNode, true, 0.2, 0}};
    std::size_t moves = 0;
    for (int interval = 0; interval < 40; ++interval) {
      balancer.note_ready_threads(kFirstNode, ready_threads);
      moves += balancer.decide(loads, kInterval).size();
    }
    return moves;
  };
  EXPECT_EQ(moves_with(1), 0U);
  EXPECT_EQ(moves_with(2), 1U);
}

TEST(Balancer, LeavesTalkersThatGainFromBeingApart) {
  Model model({1, 1}, {{0, 0.35}, {1, 0.35}});
  model.run(Seconds(5));
  EXPECT_TRUE(model.moves.empty());
}

TEST(Balancer, GathersTalkersAndSeldomTriesAgain) {
  Model model({1, 1}, {{0, 0.9}, {1, 0.9}});
  EXPECT_GT(model.run(Seconds(10)), 0.9);
  EXPECT_GT(model.run(Seconds(100)), 0.95);
  EXPECT_EQ(model.moves.front().reason, MoveReason::talks);
  EXPECT_LT(model.moves.size(), 20U);
}

TEST(Balancer, GathersWhatTheFirstNodesCoresCanDo) {
  Model model({8, 8}, {{0, 0.5}, {1, 0.5}, {0, 0.5}, {1, 0.5}});
  model.run(Seconds(10));
  EXPECT_EQ(model.count_on(0), 4U);
  EXPECT_EQ(model.moves.size(), 2U);
}

TEST(Balancer, FollowsPhases) {
  Model model({1, 1}, {{0, 0.9}, {1, 0.9}});
  model.run(Seconds(1));
  for (Model::Thread& thread : model.threads) thread.loss = 0;
  EXPECT_GT(model.run(Seconds(10)), 1.8);
  for (Model::Thread& thread : model.threads) thread.loss = 0.9;
  EXPECT_GT(model.run(Seconds(10)), 0.9);
}

TEST(Balancer, SpreadsACrowdEvenly) {
  Model model({2, 2, 2, 2}, std::vector<Model::Thread>(8, {0}));
  model.run(Seconds(1));
  for (unsigned node = 0; node < 4; ++node) EXPECT_EQ(model.count_on(node), 2U);
  EXPECT_EQ(model.moves.size(), 6U);
}

TEST(Balancer, CountsOnlyBusyThreadsAsLoad) {
  Model model({1, 1}, {{0}, {0}, {1, 0, 0.02}, {1, 0, 0.02}, {1, 0, 0.02}});
  model.run(Seconds(1));
  EXPECT_GT(model.run(Seconds(1)), 1.9);
}

TEST(Balancer, MakesRoomForTalkers) {
  Model model({1, 1}, {{0}, {0, 0.95}, {1, 0.95}});
  model.run(Seconds(1));
  EXPECT_GT(model.run(Seconds(20)), 1.8);
}

TEST(Balancer, MovesNoFixedThread) {
  Model model({1, 1}, {{0, 0, 1, false}, {0, 0, 1, false}, {1, 0.9, 0.1, false}});
  model.run(Seconds(2));
  EXPECT_TRUE(model.moves.empty());
}

}  // namespace
}  // namespace cojvm::vm
