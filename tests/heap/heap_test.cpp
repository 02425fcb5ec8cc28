#include <gtest/gtest.h>

#include <map>
#include <random>

#include "dsm/node.hpp"
#include "heap/budget.hpp"
#include "heap/pacer.hpp"
#include "heap/space.hpp"
#include "heap/verifier.hpp"

namespace cojvm::heap {
namespace {

using dsm::AddressRange;

constexpr std::uint64_t kMegabyte = 1 << 20;
const base::Options kOptions{.max_heap_bytes = 100 * kMegabyte};

TEST(Budget, CollectsThenClearsSoftReferencesThenRefuses) {
  Budget budget(kOptions);
  budget.on_request(NodeId{1}, {Ticket{6}, 50 * kMegabyte});
  Budget::Decisions decisions = budget.on_request(NodeId{1}, {Ticket{7}, 60 * kMegabyte});
  EXPECT_TRUE(decisions.collect && decisions.answers.empty() && decisions.soft_references == SoftReferences::keep);
  decisions = budget.on_collected(50 * kMegabyte);
  EXPECT_TRUE(decisions.collect && decisions.answers.empty() && decisions.soft_references == SoftReferences::clear);
  decisions = budget.on_collected(45 * kMegabyte);
  EXPECT_FALSE(decisions.collect);
  ASSERT_EQ(decisions.answers.size(), 1U);
  EXPECT_EQ(decisions.answers[0].second.bytes, 0U);
}

TEST(Budget, NeverPromisesTheSameRoomTwice) {
  Budget budget(kOptions);
  budget.on_request(NodeId{0}, {Ticket{3}, 60 * kMegabyte});
  budget.on_request(NodeId{0}, {Ticket{1}, 60 * kMegabyte});
  budget.on_request(NodeId{1}, {Ticket{2}, 60 * kMegabyte});
  const Budget::Decisions decisions = budget.on_collected(0);
  ASSERT_EQ(decisions.answers.size(), 1U);
  EXPECT_EQ(decisions.answers[0].second.bytes, 60 * kMegabyte);
  EXPECT_TRUE(decisions.collect);
}

TEST(Budget, AnExplicitCollectionStartsAfterItsRequest) {
  Budget budget(kOptions);
  EXPECT_TRUE(budget.on_request(NodeId{0}, {Ticket{1}, 0}).collect);
  EXPECT_FALSE(budget.on_request(NodeId{0}, {Ticket{2}, 0}).collect);
  const Budget::Decisions first = budget.on_collected(0);
  EXPECT_TRUE(first.collect && first.answers.size() == 1 && first.answers[0].second.ticket == Ticket{1});
  const Budget::Decisions second = budget.on_collected(0);
  EXPECT_TRUE(!second.collect && second.answers.size() == 1 && second.answers[0].second.ticket == Ticket{2});
}

TEST(Budget, OneCollectionServesAllWhoSuggestIt) {
  Budget budget(kOptions);
  EXPECT_TRUE(budget.on_suggestion(0).collect);
  EXPECT_FALSE(budget.on_suggestion(0).collect);
  EXPECT_FALSE(budget.on_collected(0).collect);
  EXPECT_TRUE(budget.on_suggestion(1).collect);
  EXPECT_FALSE(budget.on_suggestion(2).collect);  // From a node that finished before the first one did.
  EXPECT_TRUE(budget.on_collected(0).collect);
}

TEST(Pacer, ANodeCollectsAloneUntilGarbagePilesUp) {
  Pacer pacer({.nodes = 2, .max_heap_bytes = 1000 * kMegabyte});
  pacer.on_node_collected(kMegabyte);
  EXPECT_TRUE(pacer.may_collect_alone());
  pacer.on_node_collected(100 * kMegabyte);
  EXPECT_FALSE(pacer.may_collect_alone());
  pacer.on_cluster_collected(100 * kMegabyte, 100 * kMegabyte);
  EXPECT_TRUE(pacer.may_collect_alone());
  pacer.on_cluster_collected(100 * kMegabyte, 990 * kMegabyte);
  EXPECT_FALSE(pacer.may_collect_alone());
}

TEST(Pacer, IdleMemoryCallsForACollectionOfTheCluster) {
  Pacer pacer({.nodes = 2, .max_heap_bytes = 1000 * kMegabyte});
  pacer.note_idle_bytes(100 * kMegabyte);
  pacer.on_node_collected(kMegabyte);
  EXPECT_EQ(pacer.next_scope(), Scope::cluster);
  pacer.on_cluster_collected(kMegabyte, kMegabyte);
  EXPECT_EQ(pacer.next_scope(), Scope::young_objects);
}

TEST(Pacer, EscapedGarbageEarnsNoMoreThanANodesShare) {
  for (std::uint64_t escaped = 0; escaped < 24 * kMegabyte; escaped += kMegabyte) {
    Pacer pacer({.nodes = 2, .max_heap_bytes = 64 * kMegabyte});
    pacer.on_cluster_collected(0, 0);
    pacer.on_node_collected(escaped);
    EXPECT_LE(escaped + pacer.allowance(), 24 * kMegabyte) << escaped;
  }
}

TEST(Pacer, YoungObjectsAreCollectedUntilSurvivorsFillTheHeadroom) {
  Pacer pacer({.max_heap_bytes = 4000 * kMegabyte});
  pacer.on_cluster_collected(500 * kMegabyte, 500 * kMegabyte);
  const std::uint64_t headroom = pacer.room();
  std::uint64_t allocated = 0;
  while (pacer.next_scope() == Scope::young_objects) {
    ASSERT_LE(pacer.allowance(), pacer.room());
    allocated += pacer.allowance();
    pacer.on_young_collected({pacer.allowance(), pacer.own_live_bytes() + pacer.allowance() / 20, 0});
  }
  EXPECT_EQ(pacer.next_scope(), Scope::cluster);
  EXPECT_GT(allocated, 10 * headroom);
  EXPECT_LE(pacer.own_live_bytes() + pacer.allowance(), 500 * kMegabyte + headroom);
}

TEST(Pacer, YoungCollectionsPauseEverLongerWhileCardsCostMoreThanAllObjects) {
  Pacer pacer({.max_heap_bytes = 4000 * kMegabyte});
  const auto pause_after = [&](std::uint64_t card_bytes) {
    pacer.on_young_collected({pacer.allowance(), pacer.own_live_bytes(), card_bytes, card_bytes});
    unsigned collections = 0;
    for (; pacer.next_scope() != Scope::young_objects; ++collections)
      pacer.on_cluster_collected(3 * kMegabyte, 3 * kMegabyte);
    return collections;
  };
  pacer.on_cluster_collected(3 * kMegabyte, 3 * kMegabyte);
  EXPECT_EQ(pause_after(2 * kMegabyte), 0U);
  EXPECT_EQ(pause_after(4 * kMegabyte), 2U);
  EXPECT_EQ(pause_after(4 * kMegabyte), 4U);
}

TEST(Pacer, TheRoomForYoungObjectsGrowsOnlyAsFastAsThatPays) {
  Pacer pacer({.max_heap_bytes = 4000 * kMegabyte});
  pacer.on_cluster_collected(100 * kMegabyte, 100 * kMegabyte);
  for (int round = 0; round < 8; ++round) pacer.on_young_collected({pacer.allowance(), 100 * kMegabyte, 4 * kMegabyte});
  EXPECT_EQ(pacer.allowance(), 64 * kMegabyte);
}

TEST(Pacer, OldObjectsAreCollectedInTheEndThoughNothingSurvives) {
  Pacer pacer({.max_heap_bytes = 4000 * kMegabyte});
  pacer.on_cluster_collected(4 * kMegabyte, 4 * kMegabyte);
  for (std::uint64_t allocated = 0; pacer.next_scope() == Scope::young_objects; allocated += pacer.allowance()) {
    ASSERT_LT(allocated, 400 * kMegabyte);
    pacer.on_young_collected({pacer.allowance(), pacer.own_live_bytes(), 0});
  }
}

/// Checks a Space against a map of the objects that should be in it.
class SpaceModel : public testing::Test {
 protected:
  void allocate(Content content, std::size_t bytes) {
    const AddressRange range =
        bytes >= kLargeObjectBytes ? space.take_large(content, bytes) : space.take(content, bytes, bytes);
    ASSERT_GE(range.size(), bytes);
    auto* memory = reinterpret_cast<std::uint8_t*>(range.begin);
    ASSERT_EQ(std::count(memory, memory + range.size(), 0), static_cast<std::ptrdiff_t>(range.size()));
    ASSERT_EQ(space.content_at(range.end - 1), content);
    std::fill_n(memory, range.size(), 0xff);
    space.granule_at(range.begin) = Granule::object;
    objects[range.begin] = range;
    highest = std::max(highest, range.end);
  }

  void collect(Ages ages, unsigned surviving_percent) {
    if (ages == Ages::all) space.unmark_all();
    std::uint64_t live_bytes = 0;
    std::erase_if(objects, [&](const auto& object) {
      Granule& granule = space.granule_at(object.first);
      if (granule == Granule::object && random() % 100 >= surviving_percent) return true;
      granule = Granule::marked_object;
      live_bytes += object.second.size();
      return false;
    });
    ASSERT_EQ(space.sweep(ages, Space::SharedPages::withdraw), live_bytes);
    ASSERT_EQ(Verifier(space).check_swept(), std::nullopt);
    space.trim(random() % (8 * kMegabyte));
  }

  void expect_found(std::uintptr_t address) {
    const auto after = objects.upper_bound(address);
    const bool inside = after != objects.begin() && std::prev(after)->second.contains(address);
    const auto is_padding_of = [&](const auto& object) {
      const AddressRange range = object.second;
      return range.size() >= kLargeObjectBytes &&
             AddressRange{page_floor(range.begin), page_ceiling(range.end)}.contains(address);
    };
    if (!inside && std::ranges::any_of(objects, is_padding_of)) return;
    ASSERT_EQ(space.find_object(address), inside ? std::prev(after)->first : 0);
  }

  dsm::Node node{kOptions};
  Space space{node};
  std::map<std::uintptr_t, AddressRange> objects;
  std::uintptr_t highest = 0;
  std::minstd_rand random{1};
};

TEST_F(SpaceModel, FindsSweepsAndReusesObjectsOfEverySize) {
  constexpr std::size_t kLimits[] = {64, 64, 512, 512, 4096, 4096, 40'000, 2 * kLargeObjectBytes};
  for (int cycle = 0; cycle < 30; ++cycle) {
    for (int i = 0; i < 500; ++i) {
      const std::size_t granules = 1 + random() % (kLimits[random() % std::size(kLimits)] / kGranuleBytes);
      ASSERT_NO_FATAL_FAILURE(allocate(static_cast<Content>(random() % kContentKinds), granules * kGranuleBytes));
    }
    ASSERT_NO_FATAL_FAILURE(collect(cycle % 2 == 0 ? Ages::all : Ages::young, random() % 60));
    for (const auto& [start, range] : objects) {
      for (const std::uintptr_t address : {start - 1, start, range.end - 1, range.end})
        ASSERT_NO_FATAL_FAILURE(expect_found(address));
    }
  }
  EXPECT_LT(highest - space.slice().begin, 40 * kMegabyte);  // Of about 300 MB allocated.
}

TEST_F(SpaceModel, HolesBesideAnEscapedObjectStayIdle) {
  const AddressRange escaped = space.take(Content::references, kGranuleBytes, kGranuleBytes);
  space.granule_at(escaped.begin) = Granule::marked_object;
  space.note_escaped({&escaped.begin, 1});
  space.sweep(Ages::young, Space::SharedPages::withdraw);
  EXPECT_EQ(space.idle_bytes(), dsm::kPageBytes - kGranuleBytes);
  EXPECT_NE(page_floor(space.take(Content::references, kGranuleBytes, kGranuleBytes).begin), escaped.begin);
}

TEST_F(SpaceModel, SievesHoldExactlyTheSmallHoles) {
  constexpr std::size_t kObjects = 400'000;
  for (std::size_t index = 0; index < kObjects; ++index) {
    ASSERT_NO_FATAL_FAILURE(allocate(Content::references, (1 + random() % 12) * kGranuleBytes));
  }
  std::map<std::uintptr_t, AddressRange> dead;
  for (bool lives = true; const auto& [start, range] : objects) {
    if (lives) space.granule_at(start) = Granule::marked_object;
    if (!lives) dead[start] = range;
    lives = !lives;
  }
  space.sweep(Ages::all, Space::SharedPages::withdraw);
  ASSERT_TRUE(space.offers_sieves());
  ASSERT_EQ(Verifier(space).check_layout(), std::nullopt);
  EXPECT_EQ(space.take_sieve(Content::bytes1, kGranuleBytes).free_bytes, 0U);

  for (Sieve sieve; (sieve = space.take_sieve(Content::references, kGranuleBytes)).free_bytes != 0;) {
    while (sieve.range.size() != 0) {
      const AddressRange hole = space.first_hole_in(sieve.range);
      const auto next_object = objects.lower_bound(hole.begin);
      ASSERT_TRUE(dead.erase(hole.begin) == 1 || !objects.contains(hole.begin));
      for (auto object = next_object; object != objects.end() && object->first < hole.end; ++object) {
        ASSERT_FALSE(starts_object(space.granule_at(object->first)));
      }
      sieve = {{hole.end, sieve.range.end}, sieve.free_bytes - hole.size()};
    }
    ASSERT_EQ(sieve.free_bytes, 0U);
  }
  EXPECT_LT(dead.size(), kObjects / 100);

  // The sieves come back, and their survivors are not counted twice.
  std::erase_if(objects, [&](const auto& object) { return !starts_object(space.granule_at(object.first)); });
  ASSERT_NO_FATAL_FAILURE(collect(Ages::young, 0));
  EXPECT_TRUE(space.offers_sieves());
}

/// Two marked objects, then a dead one, and a marked large one.
class PlantedCorruption : public testing::Test, public Client {
 protected:
  static constexpr std::size_t kBytes = 32;

  Object* place(AddressRange range, Granule granule) {
    space.granule_at(range.begin) = granule;
    return new (reinterpret_cast<void*>(range.begin)) Object{ClassId{1}, 1};
  }
  Object* place(Granule granule) { return place(space.take(Content::references, kBytes, kBytes), granule); }
  static std::uintptr_t address(const Object* object) { return reinterpret_cast<std::uintptr_t>(object); }

  /// With `value` in `target`, the check must say these words. Before, it must say nothing.
  template <typename T>
  void expect_found(const std::function<Flaw()>& check, T& target, T value, const char* words) {
    ASSERT_EQ(check(), std::nullopt);
    const T sound = std::exchange(target, value);
    EXPECT_NE(check().value_or("").find(words), std::string::npos) << words << ", not " << check().value_or("nothing");
    target = sound;
  }

  const Shape& shape_of(ClassId /*id*/) override { return shape; }
  void visit_roots(const std::function<void(Object*)>& /*visit*/) override {}
  void references_cleared() override {}

  Shape shape{.instance_bytes = 16, .reference_offsets = {8}};
  dsm::Node node{kOptions};
  Space space{node};
  Object* first = place(Granule::marked_object);
  Object* second = place(Granule::marked_object);
  Object* dead = place(Granule::object);
  Object* large = place(space.take_large(Content::references, kLargeObjectBytes), Granule::marked_object);
};

TEST_F(PlantedCorruption, OfTheMarksIsFound) {
  const auto check = [&] { return Verifier(space).check_marks(*this, node.heap_range()); };
  first->at<Object*>(8) = second;
  expect_found(check, space.granule_at(address(second)), Granule::object, "no marked object starts");
  expect_found(check, large->at<Object*>(16).without_barrier(), dead, "no marked object starts");
  expect_found(check, first->at<std::uintptr_t>(8), std::uintptr_t{0x1234}, "refers to 0x1234");
  expect_found(check, shape.anchor, dead, "no marked object starts");
  expect_found(check, first->length, 3, "longer than its place");
  expect_found(check, second->class_id, ClassId{}, "has no class");
}

TEST_F(PlantedCorruption, OfTheCardsIsFound) {
  std::vector<std::uintptr_t> escaped;
  const auto check = [&] { return Verifier(space).check_cards(*this, [&] { return escaped; }); };
  large->at<Object*>(16) = dead;
  expect_found(check, card_at(address(large) + 16), Card::clean, "without a dirty card");
  card_at(address(large) + 16) = Card::clean;
  escaped = {address(dead) + 8};
  EXPECT_EQ(check(), std::nullopt);
}

TEST_F(PlantedCorruption, OfTheLayoutIsFound) {
  space.sweep(Ages::all, Space::SharedPages::withdraw);
  const auto check = [&] { return Verifier(space).check_swept(); };
  const auto granule = [&](const Object* object, std::size_t offset) -> Granule& {
    return space.granule_at(address(object) + offset);
  };
  expect_found(check, granule(second, 0), Granule::object, "neither marked nor freed");
  expect_found(check, granule(first, 0), Granule::nothing, "neither an object nor a gap");
  expect_found(check, granule(dead, kBytes), Granule::marked_object, "is not empty");
  expect_found(check, granule(dead, dsm::kPageBytes), Granule::marked_object, "something starts in it");
  expect_found(check, granule(large, 0), Granule::nothing, "one large object");

  space.give_back(Content::references, {address(dead), page_ceiling(address(dead))}, Space::Bytes::stale);
  EXPECT_NE(check().value_or("").find("on offer twice"), std::string::npos);
}

}  // namespace
}  // namespace cojvm::heap
