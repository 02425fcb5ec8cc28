#include <gtest/gtest.h>

#include <set>

#include "hlrc/diff.hpp"
#include "hlrc/notice_log.hpp"
#include "tests/hlrc/simulated_node.hpp"

namespace cojvm::test {
namespace {

using namespace hlrc;

constexpr Geometry kGeometry{.nodes = 2, .page_bytes = 1024, .pages_per_slice = 64, .base_address = 0x10'0000};
using PageBytes = std::array<std::uint64_t, kGeometry.page_bytes / 8>;

std::uint8_t* bytes(PageBytes& page) { return reinterpret_cast<std::uint8_t*>(page.data()); }

/// Applies to `home` the changes that turned zeros into `page`.
std::vector<ReferenceStore> merge(PageKind kind, PageBytes& page, PageBytes& home) {
  PageBytes twin{};
  base::WireWriter out;
  EXPECT_TRUE(write_diff(kGeometry, PageId{3}, kind, bytes(page), bytes(twin), out).changed);
  base::WireReader in(out.view());
  std::vector<ReferenceStore> deferred;
  apply_diff(kGeometry, in.get<PageId>(), kind, bytes(home), in, deferred);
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
  log.add({1, {PageId{0}, 10}, NodeId{1}});
  for (Interval interval = 2; interval <= 10'000; ++interval) log.add({interval, {PageId{4}, 2}, NodeId{1}});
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
  TwoNodes() { home.protocol().allocate({PageId{0}, kGeometry.pages_per_slice}, PageKind::bytes1); }

  std::uint8_t& at(SimulatedNode& node, std::uint32_t page, Protection needed) {
    const std::uint64_t offset = page * kGeometry.page_bytes;
    for (; node.try_access(offset, needed) == nullptr; deliver(), ++faults) node.fault(offset);
    return *node.try_access(offset, needed);
  }
  void deliver() {
    for (; !in_flight_.empty(); in_flight_.pop_front()) {
      auto& [to, message] = in_flight_.front();
      (to == kFirstNode ? home : other).receive(static_cast<NodeId>(1 - raw(to)), std::move(message));
    }
  }
  SimulatedNode::Surroundings surroundings() {
    return {[this](NodeId to, base::Bytes message) { in_flight_.emplace_back(to, std::move(message)); },
            [this] { meanwhile(); }};
  }

  SimulatedNode home{kGeometry, {}, NodeId{0}, Sabotage::none, surroundings()};
  SimulatedNode other{kGeometry, {}, NodeId{1}, Sabotage::none, surroundings()};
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

TEST_F(TwoNodes, SequentialMissesFetchGrowingRuns) {
  for (std::uint32_t page = 0; page < 63; ++page) at(other, page, Protection::read);
  EXPECT_EQ(faults, 6U);
  EXPECT_EQ(other.times(Event::page_fetched), 63U);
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

}  // namespace
}  // namespace cojvm::test
