#include <gtest/gtest.h>

#include <set>

#include "hlrc/diff.hpp"
#include "hlrc/notice_log.hpp"
#include "hlrc/verifier.hpp"
#include "tests/hlrc/simulated_node.hpp"

namespace cojvm::test {
namespace {

using namespace hlrc;

constexpr Geometry kGeometry{.nodes = 2, .page_bytes = 1024, .pages_per_slice = 64, .base_address = 0x10'0000};
using PageBytes = std::array<std::uint64_t, kGeometry.page_bytes / 8>;

std::uint8_t* bytes(PageBytes& page) { return reinterpret_cast<std::uint8_t*>(page.data()); }

/// Applies to `home` the changes that turned zeros into `page`.
std::vector<ReferenceStore> merge(PageKind kind, PageBytes& page, PageBytes& home, std::uint64_t split = 0) {
  PageBytes twin{};
  base::WireWriter out;
  EXPECT_TRUE(write_diff(kGeometry, PageId{3}, kind, bytes(page), bytes(twin), out).changed);
  base::WireReader in(out.view());
  std::vector<ReferenceStore> deferred;
  apply_diff(
      kGeometry, in.get<PageId>(), kind, bytes(home), in,
      [&](unsigned first, std::uint64_t slots) { return first == 0 ? slots & split : 0; }, deferred);
  EXPECT_TRUE(in.rest().empty());
  return deferred;
}

TEST(Diff, StoresWholeSlotsAndNoOthers) {
  const std::pair<PageKind, std::uint64_t> cases[] = {{PageKind::bytes1, 0xffff'ffff'ffff'ff01},
                                                      {PageKind::bytes2, 0xffff'ffff'ffff'0001},
                                                      {PageKind::bytes4, 0xffff'ffff'0000'0001},
                                                      {PageKind::bytes8, 1}};
  for (const auto& [kind, merged] : cases) {
    PageBytes page{};
    page.back() = 1;
    PageBytes home;
    home.fill(~std::uint64_t{0});
    merge(kind, page, home);
    EXPECT_EQ(home.back(), merged);
    EXPECT_EQ(std::ranges::count(home, ~std::uint64_t{0}), std::ssize(home) - 1);
  }
}

TEST(Diff, StoresHalvesOnlyOfSplitSlots) {
  constexpr std::uint64_t kHigh = std::uint64_t{1} << 32;
  PageBytes page{1, kHigh, kHigh + 1, 1, kHigh};
  PageBytes home{7 * kHigh + 7, 7 * kHigh + 7, 7 * kHigh + 7, 7 * kHigh + 7, 7 * kHigh + 7};
  merge(PageKind::references, page, home, 0b00111);
  EXPECT_EQ(home, (PageBytes{7 * kHigh + 1, kHigh + 7, kHigh + 1, 1, kHigh}));
}

TEST(Diff, CarriesAPageThatChangedEverywhere) {
  for (const PageKind kind : {PageKind::bytes1, PageKind::bytes4, PageKind::references}) {
    PageBytes page;
    page.fill(0x0102'0304'0506'0708);
    PageBytes home{};
    merge(kind, page, home);
    EXPECT_EQ(home, page);
  }
}

TEST(Diff, LeavesReferencesToTheCaller) {
  PageBytes page{5, kGeometry.base_address + 16};
  PageBytes home{};
  const std::vector<ReferenceStore> deferred = merge(PageKind::references, page, home);
  EXPECT_EQ(home, PageBytes{5});
  ASSERT_EQ(deferred.size(), 1U);
  EXPECT_EQ(deferred[0].slot, &home[1]);
  EXPECT_EQ(deferred[0].value, page[1]);
}

TEST(NoticeLog, StaysBoundedAndKeepsEachPagesLatest) {
  NoticeLog log(2);
  log.add({1, {PageId{0}, 10}, NodeId{1}, NodeId{0}});
  for (Interval interval = 2; interval <= 10'000; ++interval) log.add({interval, {PageId{4}, 2}, NodeId{1}, NodeId{0}});
  EXPECT_LT(log.size(), 100U);

  base::WireWriter out;
  log.write_since(VectorTime(2), out);
  base::WireReader in(out.view());
  std::vector<Interval> latest(10);
  for (const WriteNotice& notice : NoticeLog::read(kGeometry, in)) {
    std::fill_n(latest.begin() + raw(notice.pages.first), notice.pages.count, notice.interval);
  }
  EXPECT_EQ(latest, (std::vector<Interval>{1, 1, 1, 1, 10'000, 10'000, 1, 1, 1, 1}));
}

/// Two nodes whose messages arrive at once.
class TwoNodes : public testing::Test {
 protected:
  explicit TwoNodes(const Limits& limits = {})
      : home{kGeometry, limits, NodeId{0}, Sabotage::none, surroundings()},
        other{kGeometry, limits, NodeId{1}, Sabotage::none, surroundings()} {
    home.protocol().allocate({PageId{0}, kGeometry.pages_per_slice}, PageKind::bytes1);
  }

  std::uint8_t& at(SimulatedNode& node, std::uint32_t page, Protection needed) {
    const std::uint64_t offset = page * kGeometry.page_bytes;
    for (; node.try_access(offset, needed) == nullptr; deliver(), ++faults) node.fault(offset);
    return *node.try_access(offset, needed);
  }
  void deliver() {
    for (; !in_flight_.empty(); in_flight_.pop_front()) {
      auto& [to, message] = in_flight_.front();
      (to == kFirstNode ? home : other).receive(static_cast<NodeId>(1 - raw(to)), message);
    }
  }
  void publish(SimulatedNode& node) {
    node.protocol().publish();
    deliver();
  }
  /// So many that the next fetches are not prompt, and earn no updates. Uses the last page.
  void pass_intervals() {
    const PageId last{kGeometry.pages_per_slice - 1};
    for (int interval = 0; interval < 3; ++interval) {
      at(other, raw(last), Protection::read);
      ++at(home, raw(last), Protection::write);
      publish(home);
    }
  }
  SimulatedNode::Surroundings surroundings() {
    return {[this](NodeId to, base::Bytes message) { in_flight_.emplace_back(to, std::move(message)); },
            [this] { meanwhile(); },
            {},
            [](TokenKey) { return PageId{0}; }};
  }

  SimulatedNode home;
  SimulatedNode other;
  unsigned faults = 0;
  /// Runs at each point where the nodes' threads could.
  std::function<void()> meanwhile = [] {};

 private:
  std::deque<std::pair<NodeId, base::Bytes>> in_flight_;
};

TEST_F(TwoNodes, AHomePageIsTrackedOnlyWhileThereMayBeACopy) {
  at(home, 0, Protection::write) = 1;
  EXPECT_EQ(faults, 0U);
  EXPECT_EQ(at(other, 0, Protection::read), 1);
  for (std::uint8_t value = 2; value <= 9; ++value) {
    at(home, 0, Protection::write) = value;
    home.protocol().publish();
    deliver();
  }
  EXPECT_EQ(faults, 2U);
  EXPECT_EQ(other.times(Event::notice_received), 1U);
  EXPECT_EQ(at(other, 0, Protection::read), 9);
}

class TwoNodesWithFewTwins : public TwoNodes {
 protected:
  TwoNodesWithFewTwins() : TwoNodes({.twins = 2, .batch_pages = 4}) {}
};

// As for a copy whose source and target each straddle two pages.
TEST_F(TwoNodesWithFewTwins, AnInstructionGetsAllItsPagesAtOnce) {
  constexpr std::array kPages{10U, 11U, 40U, 41U};
  ++at(other, 0, Protection::write);
  for (int attempt = 0; attempt < 3; ++attempt) {
    for (const std::uint32_t page : kPages) at(other, page, Protection::write);
  }
  for (const std::uint32_t page : kPages) EXPECT_EQ(other.protocol().protection(PageId{page}), Protection::write);
}

TEST_F(TwoNodes, SequentialMissesFetchGrowingRuns) {
  for (std::uint32_t page = 0; page < 63; ++page) at(other, page, Protection::read);
  EXPECT_LE(faults, 16U);
  EXPECT_LE(other.times(Event::page_fetched), 64U);
}

TEST_F(TwoNodes, RepeatedMissesBecomeOneFetchAndUnusedPagesDropOut) {
  const auto round = [&](std::uint32_t pages_read) {
    for (std::uint32_t page = 0; page < 60; page += 3) ++at(home, page, Protection::write);
    publish(home);
    pass_intervals();
    faults = 0;
    const std::uint64_t before = other.times(Event::page_fetched);
    for (std::uint32_t page = 0; page < 3 * pages_read; page += 3) {
      EXPECT_EQ(at(other, page, Protection::read), at(home, page, Protection::read));
    }
    return other.times(Event::page_fetched) - before;
  };
  for (int warm_up = 0; warm_up < 2; ++warm_up) round(20);
  EXPECT_EQ(round(20), 20U);
  EXPECT_EQ(faults, 1U);
  for (int warm_up = 0; warm_up < 70; ++warm_up) round(2);
  EXPECT_EQ(round(2), 2U);
}

TEST_F(TwoNodes, ASteadyReaderIsUpdatedUntilItStopsReading) {
  const auto rounds = [&](int count, bool reads) {
    faults = 0;
    const std::uint64_t before = other.times(Event::page_updated);
    for (int round = 0; round < count; ++round) {
      const std::uint8_t value = ++at(home, 0, Protection::write);
      publish(home);
      if (reads) EXPECT_EQ(at(other, 0, Protection::read), value);
    }
    return other.times(Event::page_updated) - before;
  };
  rounds(100, true);
  EXPECT_GE(rounds(100, true), 98U);
  EXPECT_LE(faults, 4U);
  rounds(64, false);
  EXPECT_EQ(rounds(100, false), 0U);
  EXPECT_EQ(faults, 0U);
}

TEST_F(TwoNodes, DenseFirstMissesTakeWholeGroups) {
  for (std::uint32_t page = 0; page < 63; ++page) at(home, page, Protection::write) = 1;
  for (std::uint32_t page = 62; page > 0; page -= 2) ++at(other, page, Protection::write);
  EXPECT_LE(faults, 12U);
}

TEST_F(TwoNodes, AMissTakesTheRestOfItsRowAndNoMore) {
  home.protocol().allocate({PageId{0}, 5}, PageKind::bytes8);
  for (std::uint32_t page = 0; page < 8; ++page) at(home, page, Protection::write) = page;
  for (std::uint32_t page = 1; page < 5; ++page) EXPECT_EQ(at(other, page, Protection::read), page);
  EXPECT_EQ(faults, 1U);
  EXPECT_EQ(other.times(Event::page_fetched), 4U);
}

TEST(NeighbourPolicy, PausesEverLongerWhileItsGuessesAreOutdatedAtOnce) {
  NeighbourPolicy policy;
  const std::vector<PageId> pages{PageId{1}, PageId{2}, PageId{3}};
  const auto pause_after = [&](std::size_t changed) {
    policy.on_guessed(pages);
    policy.on_changed(std::span(pages).first(changed));
    unsigned misses = 0;
    while (!policy.should_guess()) ++misses;
    return misses;
  };
  EXPECT_EQ(pause_after(3), 2U);
  EXPECT_EQ(pause_after(2), 4U);
  EXPECT_EQ(pause_after(1), 0U);
  EXPECT_EQ(pause_after(3), 2U);
}

TEST_F(TwoNodes, AReadReservesATokenWhileWritesFollow) {
  constexpr TokenKey kKey{0};
  const auto use = [&](SimulatedNode& node, Right right) {
    while (!node.try_use(kKey, right)) deliver();
    node.end_use(kKey);
    return node.right_to(kKey);
  };
  EXPECT_EQ(use(other, Right::read), Right::read);
  use(other, Right::write);
  EXPECT_EQ(use(home, Right::read), Right::reserved);
  EXPECT_EQ(other.right_to(kKey), Right::none);
  EXPECT_TRUE(home.try_use(kKey, Right::write));
  home.end_use(kKey);
  EXPECT_EQ(use(other, Right::read), Right::reserved);
  EXPECT_EQ(use(home, Right::read), Right::read);
  EXPECT_EQ(use(other, Right::read), Right::read);
  EXPECT_EQ(home.right_to(kKey), Right::read);
}

TEST_F(TwoNodes, TheHomeMovesToAWriterThatChangesNothing) {
  const auto round = [&] {
    for (std::uint32_t page = 0; page < 60; ++page) at(other, page, Protection::write) = 0;
    publish(other);
  };
  for (int warm_up = 0; warm_up < 4; ++warm_up) round();
  EXPECT_EQ(other.times(Event::diff_sent), 0U);
  EXPECT_GE(home.times(Event::home_moved), 32U);
}

TEST_F(TwoNodes, TheHomeMovesToASteadyWriter) {
  const auto round = [&] {
    for (std::uint32_t page = 8; page < 16; ++page) ++at(other, page, Protection::write);
    publish(other);
  };
  for (int warm_up = 0; warm_up < 3; ++warm_up) round();
  EXPECT_EQ(home.times(Event::home_moved), 8U);
  const std::uint64_t diffs = other.times(Event::diff_sent);
  faults = 0;
  round();
  EXPECT_EQ(faults, 0U);
  EXPECT_EQ(other.times(Event::diff_sent), diffs);
  EXPECT_EQ(at(home, 9, Protection::read), 4);

  const PageRun run{PageId{8}, 8};
  home.protocol().free({&run, 1});
  home.protocol().allocate(run, PageKind::bytes1);
  deliver();
  at(home, 9, Protection::write) = 77;
  EXPECT_EQ(at(other, 9, Protection::read), 77);
}

TEST_F(TwoNodes, AWatchEndsWithAnyChange) {
  for (std::uint32_t page = 0; page < 3; ++page) at(other, page, Protection::read);
  const auto changed_since = [](SimulatedNode& node, Residency::Stamp& stamp) {
    const PageRun run{PageId{0}, 3};
    std::vector<PageId> changed;
    stamp = node.protocol().residency().watch({&run, 1}, stamp, changed);
    return changed;
  };
  std::map<SimulatedNode*, Residency::Stamp> watches{{&home, 0}, {&other, 0}};
  for (auto& [node, stamp] : watches) EXPECT_EQ(changed_since(*node, stamp).size(), 3U);
  for (auto& [node, stamp] : watches) EXPECT_TRUE(changed_since(*node, stamp).empty());
  at(home, 0, Protection::write) = 1;
  at(other, 1, Protection::write) = 1;
  for (SimulatedNode* node : {&home, &other}) publish(*node);
  for (auto& [node, stamp] : watches) EXPECT_EQ(changed_since(*node, stamp), (std::vector{PageId{0}, PageId{1}}));
}

TEST_F(TwoNodes, ABatchOfReferencesAppearsAtOnce) {
  home.protocol().allocate({PageId{0}, 2}, PageKind::references);
  const auto slot = [&](SimulatedNode& node, std::uint32_t page) {
    return reinterpret_cast<std::uint64_t*>(&at(node, page, &node == &home ? Protection::read : Protection::write));
  };
  *slot(other, 0) = kGeometry.base_address;
  *slot(other, 1) = kGeometry.base_address;
  const std::uint64_t* first = slot(home, 0);
  const std::uint64_t* second = slot(home, 1);
  std::set<std::uint64_t> while_hidden;
  meanwhile = [&] {
    const bool is_hidden =
        !home.try_access(0, Protection::read) && !home.try_access(kGeometry.page_bytes, Protection::read);
    if (is_hidden) while_hidden.insert(*first + *second);
  };
  other.protocol().publish();
  deliver();
  EXPECT_EQ(while_hidden, (std::set<std::uint64_t>{0, 2 * kGeometry.base_address}));
}

TEST_F(TwoNodes, AFreedPageLosesItsCopies) {
  at(home, 2, Protection::write) = 1;
  EXPECT_EQ(at(other, 2, Protection::write), 1);
  const PageRun run{PageId{2}, 1};
  home.protocol().free({&run, 1});
  deliver();
  EXPECT_EQ(other.protocol().protection(run.first), Protection::none);
  EXPECT_EQ(other.protocol().dirty_pages(), 0U);
  EXPECT_EQ(home.protocol().protection(run.first), Protection::write);
}

TEST_F(TwoNodes, TheVerifierFindsPlantedFlaws) {
  // Page 0 is a dirty copy, page 20 a clean one, and page 40 dirty at its home.
  for (const std::uint32_t page : {0, 20, 40}) at(other, page, Protection::read);
  at(other, 0, Protection::write) = 1;
  at(home, 40, Protection::write) = 1;
  const auto expect_found = [](SimulatedNode& node, std::uint32_t id, void (*corrupt)(Page&), const char* words) {
    Page& page = const_cast<PageTable&>(node.protocol().pages())[PageId{id}];
    const Verifier verifier(node.protocol());
    ASSERT_EQ(verifier.find_flaw(), std::nullopt);
    const Page sound = page;
    corrupt(page);
    EXPECT_NE(verifier.find_flaw().value_or("").find(words), std::string::npos) << words;
    page = sound;
  };
  expect_found(other, 0, [](Page& page) { page.twin = 0; }, "without a twin");
  expect_found(other, 0, [](Page& page) { page.frozen = true; }, "while its home moves");
  const PageRun copied{PageId{40}, 1};
  home.protocol().residency().copy(DeviceId{0}, copied);
  expect_found(home, 40, [](Page& page) { page.protection_change = raw(Protection::write); }, "but invalid");
  home.protocol().residency().take_back(copied);
  expect_found(other, 20, [](Page& page) { page.twin = 1; }, "is clean, but has a twin");
  expect_found(other, 20, [](Page& page) { page.fetching = true; }, "too early");
  expect_found(other, 20, [](Page& page) { page.protection_change = 0; }, "the protection changes");
  expect_found(home, 40, [](Page& page) { page.dirty = false; }, "would go unnoticed");
  expect_found(home, 20, [](Page& page) { page.handed_out = false; }, "freed as unshared");
  expect_found(home, 40, [](Page& page) { page = {.kind = page.kind}; }, "list of dirty home pages");
}

}  // namespace
}  // namespace cojvm::test
