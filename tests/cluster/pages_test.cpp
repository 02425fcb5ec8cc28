#include <algorithm>
#include <bit>
#include <numeric>
#include <thread>
#include <utility>

#include "tests/cluster/test_node.hpp"

namespace cojvm::test {
namespace {

using heap::Content;

template <typename Element>
void write_neighbours(Content content) {
  constexpr int kLength = 100'000;
  const unsigned writers = 2 * cluster().count();
  cluster().on_node(0, [&](Mutator& thread) { cluster().shared<Object>(0) = new_array(thread, content, kLength); });
  for (unsigned round = 1; round <= 3; ++round) {
    cluster().in_threads(2, [&](Mutator& /*thread*/, unsigned number) {
      auto* elements = cluster().shared<Object>(0)->elements<Element>();
      for (unsigned i = (number + round) % writers; i < kLength; i += writers) elements[i] += i + round;
    });
  }
  cluster().on_each_node([&](Mutator& /*thread*/) {
    const auto* elements = cluster().shared<Object>(0)->elements<Element>();
    for (unsigned i = 0; i < kLength; ++i) ASSERT_EQ(elements[i], static_cast<Element>(3 * i + 6)) << i;
  });
}

TEST(Pages, NodesWriteNeighbouringElements) {
  write_neighbours<std::uint8_t>(Content::bytes1);
  write_neighbours<std::uint16_t>(Content::bytes2);
  write_neighbours<std::uint32_t>(Content::bytes4);
  write_neighbours<std::uint64_t>(Content::bytes8);
  if (cluster().self() != 0) EXPECT_GT(counter("diffs_sent"), 0U);
}

TEST(Pages, RacedValuesNeverBlend) {
  cluster().on_node(0, [](Mutator& thread) { cluster().shared<Object>(0) = new_array(thread, Content::bytes8, 64); });
  cluster().in_threads(2, [](Mutator& thread, unsigned number) {
    volatile auto* values = cluster().shared<Object>(0)->elements<std::uint64_t>();
    for (unsigned round = 0; round < 200; ++round) {
      for (int i = 0; i < 64; ++i) {
        const std::uint64_t seen = values[i];
        ASSERT_LE(std::popcount(seen), 1);
        values[i] = std::uint64_t{1} << (number * 9 + round) % 64;
      }
      cluster().monitors.full_fence(thread);
    }
  });
}

TEST(Pages, RacilyPublishedObjectsAreWhole) {
  constexpr int kSlots = 40;
  constexpr int kSpacing = 700;
  cluster().on_node(0, [](Mutator& thread) {
    cluster().shared<Object>(0) = new_array(thread, Content::references, kSlots * kSpacing);
  });
  cluster().in_threads(2, [](Mutator& thread, unsigned number) {
    auto* slots = cluster().shared<Object>(0)->elements<std::atomic<Cell*>>();
    for (int round = 1; round <= 300; ++round) {
      Cell* cell = new_cell(thread, round, new_cell(thread, -round));
      slots[(round * 7 + number) % kSlots * kSpacing].store(cell, std::memory_order_release);
      heap::dirty_card(&slots[(round * 7 + number) % kSlots * kSpacing]);
      for (int slot = 0; slot < kSlots; ++slot) {
        const Cell* seen = slots[slot * kSpacing].load(std::memory_order_acquire);
        if (seen == nullptr) continue;
        ASSERT_EQ(seen->class_id, cell->class_id);
        ASSERT_GT(seen->value, 0);
        ASSERT_EQ(seen->left->value, -seen->value);
      }
      if ((round + number) % 5 == 0) cluster().monitors.full_fence(thread);
    }
  });
}

TEST(Pages, PlainWritesBecomeVisibleInTheEnd) {
  cluster().on_node(0, [](Mutator& thread) { cluster().shared(0) = new_cell(thread); });
  cluster().on_each_node([](Mutator& thread) {
    volatile std::int64_t& turn = cluster().shared(0)->value;
    while (turn != cluster().self()) thread.sleep(std::chrono::steady_clock::now() + std::chrono::milliseconds(1));
    turn = cluster().self() + 1;
    while (turn != cluster().count()) thread.sleep(std::chrono::steady_clock::now() + std::chrono::milliseconds(1));
  });
  cluster().on_each_node([](Mutator& /*thread*/) { EXPECT_EQ(cluster().shared(0)->value, cluster().count()); });
}

TEST(Pages, BlockedAndForeignThreadsMayFault) {
  constexpr int kLength = 50'000;
  cluster().on_node(0, [](Mutator& thread) {
    cluster().shared<Object>(0) = new_array(thread, Content::bytes4, kLength);
    std::fill_n(cluster().shared<Object>(0)->elements<int>(), kLength, 1);
  });
  cluster().on_node(cluster().last(), [](Mutator& thread) {
    int* elements = cluster().shared<Object>(0)->elements<int>();
    thread.blocked([&] {
      const std::jthread foreign([&] { std::for_each_n(elements, kLength / 2, [](int& each) { each += 2; }); });
      std::for_each_n(elements + kLength / 2, kLength / 2, [](int& each) { each += 2; });
    });
  });
  cluster().on_each_node([](Mutator& /*thread*/) {
    const int* elements = cluster().shared<Object>(0)->elements<int>();
    EXPECT_EQ(std::accumulate(elements, elements + kLength, 0), 3 * kLength);
  });
}

TEST(Pages, UntouchedPagesTravelAsNothing) {
  constexpr int kLength = 16 << 20;
  cluster().on_node(0,
                    [](Mutator& thread) { cluster().shared<Object>(0) = new_array(thread, Content::bytes1, kLength); });
  const std::uint64_t sent_before = counter("bytes_sent");
  cluster().on_node(cluster().last(), [&](Mutator& /*thread*/) {
    const char* bytes = cluster().shared<Object>(0)->elements<char>();
    EXPECT_EQ(std::count(bytes, bytes + kLength, 0), kLength);
  });
  EXPECT_LT(counter("bytes_sent") - sent_before, kLength / 50U);
}

TEST(Pages, TimeNeverRunsBackwardsAcrossAMonitor) {
  cluster().on_node(0, [](Mutator& thread) { cluster().shared(0) = new_cell(thread); });
  cluster().on_each_node([](Mutator& thread) {
    for (int round = 0; round < 100; ++round) {
      const Synchronized lock(thread, cluster().shared(0));
      const std::int64_t now = cluster().node.nano_time();
      EXPECT_LE(std::exchange(cluster().shared(0)->value, now), now);
    }
  });
}

class LargeHeap : public testing::Test {
  void SetUp() override {
    if (cluster().options.max_heap_bytes == kHeapBytes) GTEST_SKIP() << "needs --large-heap";
  }
};

// Alternating protections over this many pages would take twice the kernel's default number of mappings.
TEST_F(LargeHeap, ScatteredPagesOfAHugeArray) {
  constexpr std::int32_t kLength = 1 << 28;
  constexpr std::int32_t kStride = kLength / 65'536;
  cluster().on_node(0,
                    [](Mutator& thread) { cluster().shared<Object>(0) = new_array(thread, Content::bytes8, kLength); });
  cluster().on_node(cluster().last(), [](Mutator& /*thread*/) {
    for (std::int32_t i = 0; i < kLength; i += kStride) cluster().shared<Object>(0)->elements<std::int64_t>()[i] = i;
  });
  cluster().on_node(0, [](Mutator& /*thread*/) {
    for (std::int32_t i = 0; i < kLength; i += kStride)
      ASSERT_EQ(cluster().shared<Object>(0)->elements<std::int64_t>()[i], i);
  });
}

TEST_F(LargeHeap, AnArrayOfMoreThanFourGigabytes) {
  constexpr std::int32_t kLength = 600'000'000;
  cluster().on_node(cluster().last(), [](Mutator& thread) {
    Object* array = new_array(thread, Content::bytes8, kLength);
    ASSERT_NE(array, nullptr);
    array->elements<std::int64_t>()[kLength - 1] = 42;
    cluster().shared<Object>(0) = array;
    cluster().heap.collect(thread);
    EXPECT_EQ(new_array(thread, Content::bytes8, kLength), nullptr);
  });
  cluster().on_each_node(
      [](Mutator& /*thread*/) { EXPECT_EQ(cluster().shared<Object>(0)->elements<std::int64_t>()[kLength - 1], 42); });
}

}  // namespace
}  // namespace cojvm::test
