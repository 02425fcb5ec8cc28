#include <fmt/core.h>
#include <gtest/gtest.h>

#include "jit/passes/passes.hpp"
#include "tests/jit/ir_text.hpp"

namespace cojvm::jit {
namespace {

/// `for (int i = 0; i < n; i += step) body`, after hoisting. The body goes on to %next, leaves the loop for %done, or
/// fails a check by going to %failed.
IrText hoisted(std::string_view body, int step = 1) {
  IrText ir(fmt::format(R"(
    define i64 @method(ptr %object, ptr %array, i32 %n, i32 %k) {{
    entry:
      br i1 true, label %before, label %refused, !cojvm.loop_entry !{{}}
    before:
      br label %header
    header:
      %i = phi i32 [0, %before], [%following, %next]
      call void @cojvm.poll(ptr null, ptr null)
      %goes_on = icmp slt i32 %i, %n
      br i1 %goes_on, label %body, label %done
    body:
      {}
    next:
      %following = add i32 %i, {}
      br label %header
    done:
      ret i64 0
    failed:
      %after_failure = call i64 (...) @cojvm.cold_exit()
      ret i64 %after_failure
    refused:
      %after_refusal = call i64 (...) @cojvm.cold_exit()
      ret i64 %after_refusal
    }})",
                        body, step));
  ir.run(hoist_checks);
  return ir;
}

/// A block that reads a field of %object into %value, and goes on as told.
std::string read_field(std::string_view rest = "br label %next") {
  return fmt::format(R"(
    read:
      %place = getelementptr inbounds i8, ptr %object, i64 8
      %value = load i32, ptr %place, !FIELD
      {})",
                     rest);
}

const std::string kNullCheck = R"(
      %exists = icmp ne ptr %object, null
      br i1 %exists, label %read, label %failed)";

const std::string kLength = R"(
      %length_place = getelementptr inbounds i8, ptr %array, i64 4
      %length = load i32, ptr %length_place, !HEADER)";

TEST(HoistChecks, MovesANullCheckWithTheLoadBehindIt) {
  const IrText ir = hoisted(kNullCheck + read_field());
  EXPECT_EQ(ir.end_of("before").find("br i1 %exists"), 0);
  EXPECT_EQ(ir.end_of("body"), "br i1 true, label %read, label %failed");
  EXPECT_EQ(ir.loop_depth_of("value"), 0);
}

TEST(HoistChecks, MovesASignedTestOfTheIndexOnlyIfItStandsForAThrow) {
  const auto both_halves = [](std::string_view mark) {
    return hoisted(fmt::format(R"(
      %is_low = icmp slt i32 %i, 0
      br i1 %is_low, label %failed, label %second{0}
    second:
      %is_below = icmp slt i32 %i, %k
      br i1 %is_below, label %next, label %failed{0})",
                               mark));
  };
  const IrText throwing = both_halves(", !cojvm.throwing_test !{}");
  EXPECT_EQ(throwing.end_of("body").find("br i1 false"), 0);
  EXPECT_EQ(throwing.end_of("second").find("br i1 true"), 0);
  EXPECT_EQ(both_halves("").end_of("second").find("br i1 %is_below"), 0);
}

TEST(HoistChecks, KeepsALoadOfAFieldThatTheLoopWrites) {
  const IrText ir = hoisted(kNullCheck + read_field("store i32 %i, ptr %place, !FIELD\n br label %next"));
  EXPECT_EQ(ir.loop_depth_of("exists"), 0);
  EXPECT_EQ(ir.loop_depth_of("value"), 1);
}

TEST(HoistChecks, KeepsALoadAndThePollInALoopThatCalls) {
  const IrText ir = hoisted(kNullCheck + read_field("call void @unknown(ptr null)\n br label %next"));
  EXPECT_EQ(ir.loop_depth_of("value"), 1);
  EXPECT_EQ(ir.count("@cojvm.poll"), 1);
}

TEST(HoistChecks, KeepsALoadWhoseNullTestStaysInAnInnerLoop) {
  const IrText ir = hoisted(R"(
      br label %search
    search:
      %tries = phi i32 [0, %body], [%more, %searched]
      %is_null = icmp eq ptr %object, null
      br i1 %is_null, label %done, label %searched
    searched:
      %more = add i32 %tries, 1
      %is_found = icmp eq i32 %more, %k
      br i1 %is_found, label %read, label %search)" +
                            read_field());
  EXPECT_EQ(ir.loop_depth_of("value"), 1);
}

TEST(HoistChecks, KeepsALoadThatEachArmOfABranchGuards) {
  const IrText ir = hoisted(R"(
      %is_early = icmp slt i32 %i, %k
      br i1 %is_early, label %early, label %late
    early:
      %exists_early = icmp ne ptr %object, null
      br i1 %exists_early, label %read, label %failed
    late:
      %exists_late = icmp ne ptr %object, null
      br i1 %exists_late, label %read, label %done)" +
                            read_field());
  EXPECT_EQ(ir.loop_depth_of("value"), 1);
}

TEST(HoistChecks, KeepsALoadBehindATestOfItsObjectsClass) {
  const IrText ir = hoisted(R"(
      %fits = call i1 @cojvm.is_instance(ptr %object, ptr null, i1 false)
      %is_early = icmp slt i32 %i, %k
      %is_wanted = and i1 %fits, %is_early
      br i1 %is_wanted, label %read, label %done)" +
                            read_field());
  EXPECT_EQ(ir.loop_depth_of("value"), 1);
}

TEST(HoistChecks, MakesOneRangeCheckForNeighbouringElements) {
  const IrText ir = hoisted(kLength + R"(
      %left = sub i32 %i, 1
      %has_left = icmp ult i32 %left, %length
      br i1 %has_left, label %second, label %failed
    second:
      %right = add i32 %i, 1
      %has_right = icmp ult i32 %right, %length
      br i1 %has_right, label %next, label %failed)");
  EXPECT_EQ(ir.end_of("body"), "br i1 true, label %second, label %failed");
  EXPECT_EQ(ir.end_of("second"), "br i1 true, label %next, label %failed");
  EXPECT_EQ(ir.count("label %refused"), 2);
  EXPECT_EQ(ir.count("@cojvm.poll"), 0);
}

TEST(HoistChecks, KeepsTheRangeCheckOfAnIndexThatIsNotLinear) {
  const IrText ir = hoisted(kLength + R"(
      %square = mul i32 %i, %i
      %fits = icmp ult i32 %square, %length
      br i1 %fits, label %next, label %failed)");
  EXPECT_EQ(ir.loop_depth_of("length"), 0);
  EXPECT_EQ(ir.end_of("body"), "br i1 %fits, label %next, label %failed");
}

TEST(HoistChecks, ChecksAnElementWhoseOwnCheckWasDeducedFromOneThatStays) {
  const IrText ir = hoisted(kLength + R"(
      %square = mul i32 %i, %i
      %fits = icmp ult i32 %square, %length
      br i1 %fits, label %read, label %done
    read:
      %first = getelementptr inbounds i8, ptr %array, i64 8
      %row = load ptr, ptr %first, !REFERENCES
      br label %next)");
  EXPECT_EQ(ir.loop_depth_of("row"), 0);
  EXPECT_EQ(ir.count("icmp ult i32 0, "), 1);
  EXPECT_EQ(ir.count("label %refused"), 2);
}

TEST(HoistChecks, RequiresThatALongStrideDoesNotWrap) {
  EXPECT_EQ(hoisted("br label %next", 1).count("label %refused"), 1);
  EXPECT_EQ(hoisted("br label %next", 1000).count("label %refused"), 2);
}

}  // namespace
}  // namespace cojvm::jit
