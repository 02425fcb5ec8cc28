#include "jit/passes/prefetch.hpp"

#include <fmt/core.h>
#include <gtest/gtest.h>

#include "jit/passes/races.hpp"
#include "tests/jit/ir_text.hpp"

namespace cojvm::jit {
namespace {

/// A loop over %i that the profile shows to make so many trips, as the pipeline leaves it.
IrText prefetched(std::string_view body, unsigned trips) {
  IrText ir(fmt::format(R"(
    define void @method(ptr %arguments, i64 %n) {{
    entry:
      %array = load ptr, ptr %arguments
      %second_argument = getelementptr inbounds ptr, ptr %arguments, i64 1
      %table = load ptr, ptr %second_argument
      br label %loop
    loop:
      %i = phi i64 [0, %entry], [%following, %loop]
      {}
      %following = add nuw nsw i64 %i, 1
      %goes_on = icmp ult i64 %following, %n
      br i1 %goes_on, label %loop, label %done, !prof !{{!"branch_weights", i32 {}, i32 1}}
    done:
      ret void
    }})",
                        body, trips - 1));
  ir.run(allow_races).run(insert_prefetches);
  return ir;
}

constexpr std::string_view kTwoOfEightInts = R"(
      %first_place = getelementptr inbounds [8 x i32], ptr %array, i64 %i
      %first = load i32, ptr %first_place, !INTS
      %second_place = getelementptr inbounds i8, ptr %first_place, i64 4
      %second = load i32, ptr %second_place, !INTS)";

TEST(Prefetch, RunsAheadOfALongWalkOnceForEachLine) {
  const IrText ir = prefetched(kTwoOfEightInts, 10'000);
  EXPECT_EQ(ir.count("@llvm.prefetch"), 1);
  EXPECT_EQ(ir.count("ptr %first_place, i64 4096"), 1);
}

TEST(Prefetch, LeavesAShortWalkAlone) { EXPECT_EQ(prefetched(kTwoOfEightInts, 20).count("@llvm.prefetch"), 0); }

TEST(Prefetch, LeavesOrderedAccessesAlone) {
  const IrText ir = prefetched(R"(
      %place = getelementptr inbounds [8 x i32], ptr %array, i64 %i
      %value = load atomic i32, ptr %place acquire, align 4)",
                               10'000);
  EXPECT_EQ(ir.count("@llvm.prefetch"), 0);
}

TEST(Prefetch, RunsAheadOfAStoreThroughATableOfCursors) {
  const IrText ir = prefetched(R"(
      %bucket = and i64 %i, 15
      %cursor_place = getelementptr inbounds i32, ptr %table, i64 %bucket
      %cursor = load i32, ptr %cursor_place, !INTS
      %advanced = add i32 %cursor, 1
      store i32 %advanced, ptr %cursor_place, !INTS
      %index = zext i32 %cursor to i64
      %place = getelementptr inbounds i32, ptr %array, i64 %index
      store i32 0, ptr %place, !INTS)",
                               10'000);
  EXPECT_EQ(ir.count("@llvm.prefetch"), 1);
  EXPECT_EQ(ir.count("ptr %place, i64 32"), 1);
}

}  // namespace
}  // namespace cojvm::jit
