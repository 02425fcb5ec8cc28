#include <gtest/gtest.h>

#include "dsm/dispatcher.hpp"

namespace cojvm::test {
namespace {

template <typename First, typename Second, typename Third = First>
struct Triple {
  First first;
  Second second;
  Third third;
};

static_assert(!base::WireValue<Triple<std::uint32_t, bool>>);
static_assert(base::WireValue<Triple<std::uint32_t, Triple<bool, base::Filler<2>>>>);
static_assert(base::WireValue<double> && !base::WireValue<long double> && !base::WireValue<Triple<float, double>>);

TEST(WireDeathTest, ATruthValueIsZeroOrOne) {
  EXPECT_TRUE(base::WireReader(base::Bytes{1}).get<bool>());
  EXPECT_DEATH(base::WireReader(base::Bytes{2}).get<bool>(), "2 for a truth value");
}

TEST(Dispatcher, TheFaultHandlerStopsAtTheFirstUnsafeMessage) {
  dsm::Dispatcher dispatcher;
  base::Bytes handled;
  const auto note = [&](NodeId /*from*/, base::ByteView payload) { handled.push_back(payload.back()); };
  dispatcher.set_handler(dsm::Channel::heap, dsm::InFaultHandler::safe, note);
  dispatcher.set_handler(dsm::Channel::monitors, dsm::InFaultHandler::unsafe, note);
  dispatcher.add(kFirstNode, base::Bytes{1, raw(dsm::Channel::heap)});
  dispatcher.add(kFirstNode, base::Bytes{2, raw(dsm::Channel::monitors)});
  dispatcher.add(kFirstNode, base::Bytes{3, raw(dsm::Channel::heap)});

  EXPECT_TRUE(dispatcher.run(dsm::Place::fault_handler));
  EXPECT_FALSE(dispatcher.run(dsm::Place::fault_handler));
  EXPECT_EQ(handled, base::Bytes{1});
  EXPECT_TRUE(dispatcher.run(dsm::Place::ordinary_code));
  EXPECT_EQ(handled, (base::Bytes{1, 2, 3}));
}

}  // namespace
}  // namespace cojvm::test
