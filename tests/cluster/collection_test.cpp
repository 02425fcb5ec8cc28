#include <algorithm>
#include <random>
#include <thread>
#include <utility>

#include "tests/cluster/test_node.hpp"

namespace cojvm::test {
namespace {

using heap::Content;
using heap::ReferenceStrength;

void collect() {
  cluster().on_node(cluster().last(), [](Mutator& thread) { cluster().heap.collect(thread); });
}

/// The values of the References that collections have reported, sorted.
void expect_cleared(const std::vector<std::int64_t>& values) {
  cluster().on_node(0, [&](Mutator& /*thread*/) {
    std::vector<std::int64_t> seen;
    for (Object* reference : cluster().heap.take_cleared_references())
      seen.push_back(static_cast<Cell*>(reference)->value);
    std::ranges::sort(seen);
    EXPECT_EQ(seen, values);
  });
}

/// Makes shared(slot) a Reference, whose value is the slot, to shared(target).
void share_reference(unsigned slot, ReferenceStrength strength, unsigned target) {
  cluster().on_node(slot % cluster().count(), [&](Mutator& thread) {
    cluster().shared(slot) = new_reference(thread, strength, cluster().shared(target));
    cluster().shared(slot)->value = slot;
  });
}

void drop(unsigned slot) {
  cluster().on_node(0, [&](Mutator& /*thread*/) { cluster().shared(slot) = nullptr; });
}

/// Fills the heap with a list in shared(0), and returns the bytes that fitted.
std::uint64_t fill_heap(Mutator& thread, std::int32_t chunk_bytes) {
  for (std::uint64_t bytes = 0;; bytes += chunk_bytes) {
    Object* chunk = new_array(thread, Content::bytes1, chunk_bytes);
    Cell* link = chunk != nullptr ? new_cell(thread, 0, cluster().shared(0)) : nullptr;
    if (link == nullptr) return bytes;
    link->right = static_cast<Cell*>(chunk);
    cluster().shared(0) = link;
  }
}

TEST(Collection, ACycleAcrossNodesLivesAndDiesAsOne) {
  constexpr int kLinks = 12;
  for (int link = 0; link < kLinks; ++link) {
    cluster().on_node(link % cluster().count(), [&](Mutator& thread) {
      cluster().shared(0) = new_cell(thread, link, cluster().shared(0));
      if (link == 0) cluster().shared(1) = cluster().shared(0);
      cluster().shared(1)->left = link == kLinks - 1 ? cluster().shared(0) : nullptr;
    });
  }
  share_reference(2, ReferenceStrength::weak, 1);
  drop(1);
  collect();
  expect_cleared({});
  drop(0);
  collect();
  expect_cleared({2});
  cluster().on_each_node([](Mutator& /*thread*/) { EXPECT_EQ(cluster().shared(2)->left, nullptr); });
  if (cluster().self() == 0) EXPECT_GT(cluster().cleared_notifications, 0);
}

TEST(Collection, ANodeCollectsAloneAndKeepsWhatAnotherHasSeen) {
  if (cluster().count() == 1) GTEST_SKIP() << "needs several nodes";
  collect();
  cluster().on_node(cluster().last(),
                    [](Mutator& thread) { cluster().shared(0) = new_cell(thread, 1, new_cell(thread, 2)); });
  // Afterwards only an object of the first node refers to the last node's two.
  cluster().on_node(0, [](Mutator& thread) { cluster().shared(0) = new_cell(thread, 0, cluster().shared(0)); });
  const std::uint64_t before = counter("node_collections");
  cluster().on_node(cluster().last(), [&](Mutator& thread) {
    while (counter("node_collections") < before + 2) {
      for (int i = 0; i < 1000; ++i) new_cell(thread, -1);
    }
  });
  if (cluster().self() == 0) EXPECT_EQ(counter("node_collections"), before);
  cluster().on_each_node([](Mutator& /*thread*/) {
    EXPECT_EQ(cluster().shared(0)->left->value, 1);
    EXPECT_EQ(cluster().shared(0)->left->left->value, 2);
  });
}

TEST(Collection, WeakThenFinalThenPhantom) {
  cluster().on_node(cluster().last(),
                    [](Mutator& thread) { cluster().shared(0) = new_cell(thread, 5, new_cell(thread, 6)); });
  share_reference(1, ReferenceStrength::weak, 0);
  share_reference(2, ReferenceStrength::final, 0);
  share_reference(3, ReferenceStrength::phantom, 0);
  drop(0);
  collect();
  expect_cleared({1, 2});
  collect();
  expect_cleared({});
  cluster().on_node(0, [](Mutator& /*thread*/) {
    Cell* finalizer = cluster().shared(2);
    EXPECT_EQ(finalizer->right, finalizer);
    EXPECT_EQ(finalizer->left->left->value, 6);
    finalizer->left = nullptr;
  });
  collect();
  expect_cleared({3});
}

TEST(Collection, AnInteriorPointerOnAStackKeepsItsObject) {
  for (const std::int32_t length : {10, 10'000, 1'000'000}) {
    cluster().on_node(
        0, [&](Mutator& thread) { cluster().shared<Object>(0) = new_array(thread, Content::bytes4, length); });
    share_reference(1, ReferenceStrength::weak, 0);
    cluster().on_node(cluster().last(), [&](Mutator& thread) {
      int* volatile inside = nullptr;
      // Another thread finds the address, so that the array's start is never on this stack.
      thread.blocked([&] {
        std::jthread([&] {
          const Mutator finder(cluster().threads, cluster().heap);
          inside = cluster().shared<Object>(0)->elements<int>() + length - 1;
          cluster().shared<Object>(0) = nullptr;
        }).join();
      });
      cluster().heap.collect(thread);
      EXPECT_NE(cluster().shared(1)->left, nullptr);
      EXPECT_EQ(*inside, 0);
    });
    collect();
    expect_cleared({1});
  }
}

TEST(Collection, AnyNodeCanFillTheHeapAndSoftReferencesGoFirst) {
  for (const std::int32_t chunk_bytes : {1000, 60'000, 1'000'000}) {
    cluster().on_node(0, [](Mutator& thread) { cluster().shared(0) = new_cell(thread); });
    share_reference(1, ReferenceStrength::soft, 0);
    drop(0);
    collect();
    expect_cleared({});
    cluster().on_node(chunk_bytes % 7 % cluster().count(), [&](Mutator& thread) {
      const std::uint64_t bytes = fill_heap(thread, chunk_bytes);
      EXPECT_GT(bytes, kHeapBytes * 9 / 10);
      EXPECT_LE(bytes, kHeapBytes);
      EXPECT_EQ(cluster().shared(1)->left, nullptr);
    });
    expect_cleared({1});
    drop(0);
  }
  cluster().on_each_node([](Mutator& thread) {
    EXPECT_EQ(new_array(thread, Content::bytes1, 1 << 30), nullptr);
    EXPECT_NE(new_array(thread, Content::bytes1, 1 << 20), nullptr);
  });
}

// A cell whose `right` is an array that starts and ends with the cell's value, of a width that depends on it.
Cell* new_entry(Mutator& thread, std::uint8_t seed, std::int32_t bytes) {
  const unsigned width = seed % 4;
  Object* array = new_array(thread, static_cast<Content>(width), bytes >> width);
  auto* data = array->elements<std::uint8_t>();
  EXPECT_EQ(std::count(data, data + bytes, 0), bytes);
  data[0] = data[bytes - 1] = seed;
  Cell* entry = new_cell(thread, seed);
  entry->right = static_cast<Cell*>(array);
  return entry;
}

bool is_intact(const Cell* entry) {
  const auto* data = entry->right->elements<std::uint8_t>();
  const std::int32_t bytes = entry->right->length << entry->value % 4;
  return data[0] == entry->value && data[bytes - 1] == entry->value && data[bytes / 2] == 0;
}

TEST(Collection, DataPassedBetweenNodesSurvivesChurn) {
  constexpr unsigned kSlots = 64;
  const int steps = 30'000 / cluster().count();
  const std::uint64_t collections_before = counter("collections");
  cluster().in_threads(2, [&](Mutator& thread, unsigned number) {
    std::minstd_rand random(number + 1);
    std::array<Cell*, 32> kept{};
    for (int step = 0; step < steps; ++step) {
      Cell*& slot = kept[random() % kept.size()];
      ASSERT_TRUE(slot == nullptr || is_intact(slot));
      slot = new_entry(thread, random(), 8 * (1 + random() % (step % 50 == 0 ? 40'000 : 200)));
      if (step % 20 != 0) continue;
      auto& shared = cluster().shared(random() % kSlots);
      slot = access(thread, shared, monitors::Access::write, [&](auto atomic) { return atomic.exchange(slot); });
      if (slot == nullptr) continue;
      const Synchronized lock(thread, slot);
      ASSERT_TRUE(is_intact(slot));
      slot->left = new_cell(thread);
    }
  });
  EXPECT_GT(counter("collections"), collections_before);
}

TEST(Collection, TokensOfDeadObjectsReturnToTheirManager) {
  constexpr int kCells = 200;
  const auto use_all = [](Mutator& thread) {
    for (Cell* cell = cluster().shared(0); cell != nullptr; cell = cell->left) {
      const Synchronized lock(thread, cell);
      store(thread, cell->value, 1);
    }
  };
  const auto make_list = [](Mutator& thread) {
    cluster().shared(0) = nullptr;
    cluster().heap.collect(thread);
    for (int i = 0; i < kCells; ++i) cluster().shared(0) = new_cell(thread, 0, cluster().shared(0));
  };
  cluster().on_node(0, make_list);
  cluster().on_node(cluster().last(), use_all);
  cluster().on_node(0, make_list);
  const std::uint64_t granted_before = counter("tokens_granted");
  cluster().on_node(0, use_all);
  EXPECT_LT(counter("tokens_granted") - granted_before, kCells / 10U);
}

TEST(Collection, ThreadsComeGoAndStopEachOtherDuringCollections) {
  std::atomic<int> inside_stops = 0;
  cluster().in_threads(3, [&](Mutator& thread, unsigned /*number*/) {
    Cell* kept = new_cell(thread, 11);
    for (int round = 0; round < 10; ++round) {
      cluster().threads.with_others_stopped(thread, [&] {
        EXPECT_EQ(++inside_stops, 1);
        --inside_stops;
      });
      thread.blocked([&] {
        const std::jthread child([] {
          Mutator collector(cluster().threads, cluster().heap);
          cluster().heap.collect(collector);
        });
        thread.running([&] { kept->left = new_cell(thread, round, kept->left); });
      });
    }
    int expected = 10;
    for (const Cell* cell = kept->left; cell != nullptr; cell = cell->left) EXPECT_EQ(cell->value, --expected);
    EXPECT_EQ(expected, 0);
  });
}

}  // namespace
}  // namespace cojvm::test
