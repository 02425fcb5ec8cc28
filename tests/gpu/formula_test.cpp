#include "gpu/kernel/formula.hpp"

#include <gtest/gtest.h>

#include <climits>

#include "gpu/job.hpp"

namespace cojvm::gpu {
namespace {

using Op = Formula::Op;

class Formulas : public testing::Test {
 protected:
  FormulaId add(const Formula& formula) {
    all_.push_back(formula);
    return FormulaId(all_.size() - 1);
  }
  FormulaId number(std::int64_t value) { return add({.op = Op::constant, .bits = 32, .value = value}); }
  FormulaId apply(Op op, FormulaId left, FormulaId right, std::uint8_t bits = 32) {
    return add({op, bits, 0, {left, right}, DimensionSet(all_[raw(left)].dimensions | all_[raw(right)].dimensions)});
  }
  FormulaId index(FormulaId start, std::int64_t step, unsigned dimension) {
    const FormulaId iteration = add({Op::dimension, 64, dimension, {}, DimensionSet(1U << dimension)});
    return apply(Op::add, start, apply(Op::multiply, iteration, number(step)));
  }
  Evaluator evaluator() const { return {all_, {}}; }

  std::optional<std::uint64_t> trips(std::int32_t start, std::int32_t step, std::int32_t limit, bool is_upward,
                                     bool is_strict) {
    const LoopBound bound{0, index(number(start), step, 0), number(limit), is_upward, is_strict};
    Evaluator values = evaluator();
    values.measure(bound);
    return values.extent(0);
  }

 private:
  std::vector<Formula> all_;
};

TEST_F(Formulas, CountTheIterationsThatALoopMakes) {
  for (int start = -6; start <= 6; ++start) {
    for (const int step : {-5, -2, -1, 1, 2, 5}) {
      for (const bool is_strict : {false, true}) {
        std::uint64_t expected = 0;
        for (int i = start; (step > 0 ? i < 3 : i > 3) || (!is_strict && i == 3); i += step) ++expected;
        EXPECT_EQ(trips(start, step, 3, step > 0, is_strict), expected) << start << " by " << step;
      }
    }
  }
}

TEST_F(Formulas, RefuseLoopsThatWrapOrNeverEnd) {
  EXPECT_EQ(trips(INT_MAX - 4, 2, INT_MAX, true, true), 2U);
  EXPECT_EQ(trips(INT_MAX - 3, 2, INT_MAX, true, true), std::nullopt);
  EXPECT_EQ(trips(0, 1, INT_MAX, true, false), std::nullopt);
  EXPECT_EQ(trips(0, -1, INT_MIN, false, false), std::nullopt);
  EXPECT_EQ(trips(0, 0, 10, true, true), std::nullopt);
  EXPECT_EQ(trips(0, -1, 10, true, true), std::nullopt);
  EXPECT_EQ(trips(10, -1, 10, true, true), 0U);
}

TEST_F(Formulas, BoundAnInnerLoopThatMovesWithTheOuter) {
  const FormulaId row = index(number(0), 1, 0);
  const FormulaId column = index(row, 1, kParallelDimensions);
  const LoopBound outer{0, row, number(100), true, true};
  const LoopBound inner{kParallelDimensions, column, apply(Op::add, row, number(3)), true, true};
  Evaluator values = evaluator();
  ASSERT_TRUE(values.measure(outer) && values.measure(inner));
  EXPECT_EQ(values.extent(kParallelDimensions), 3U);
  EXPECT_TRUE(values.interval(column)->low == 0 && values.interval(column)->high == 101);
}

TEST_F(Formulas, GiveNoIntervalForAnIndexThatWraps) {
  const FormulaId i = index(number(0), 1, 0);
  const FormulaId scaled = apply(Op::multiply, i, number(1 << 30));
  const FormulaId widened = apply(Op::resize, scaled, scaled, 64);
  const LoopBound bound{0, i, number(3), true, true};
  Evaluator values = evaluator();
  ASSERT_TRUE(values.measure(bound));
  EXPECT_FALSE(values.interval(scaled));
  EXPECT_FALSE(values.affine(widened));
}

TEST(Windows, FollowTheirIterationsAndStayInsideTheArray) {
  constexpr std::uintptr_t kElements = 1024 + heap::kHeaderBytes;
  const Window halo{.array = 1024, .length = 100, .low = -1, .high = 1, .stride = 1, .kind = {.width = 4}};
  EXPECT_EQ(halo.run_for(0, 10).begin, kElements);
  EXPECT_EQ(halo.run_for(0, 10).end, kElements + 11 * 4);
  EXPECT_EQ(halo.run_for(90, 10).end, kElements + 100 * 4);
  EXPECT_EQ(halo.run_for(200, 10).size(), 0U);

  const Window backwards{.array = 1024, .length = 100, .low = 99, .high = 99, .stride = -1, .kind = {.width = 1}};
  EXPECT_EQ(backwards.run_for(10, 5).begin, kElements + 85);
  EXPECT_EQ(backwards.run_for(10, 5).end, kElements + 90);
}

TEST(Windows, SlideOnlyIfNoBatchOverwritesAnother) {
  Window window{.length = 1000, .low = 0, .high = 2, .stride = 2};
  EXPECT_TRUE(window.slides(400));
  window.kind.is_written = true;
  EXPECT_FALSE(window.slides(400));
  window.high = 1;
  EXPECT_TRUE(window.slides(400));
}

}  // namespace
}  // namespace cojvm::gpu
