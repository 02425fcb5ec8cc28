#include <fmt/core.h>
#include <gtest/gtest.h>

#include "jit/frontend/placeholders.hpp"
#include "jit/passes/passes.hpp"
#include "tests/jit/ir_text.hpp"

namespace cojvm::jit {
namespace {

/// Makes %object, sets its field, and then goes on as told. The pass looks at the class only if the code does.
IrText allocation(std::string_view rest, unsigned bytes = 16) {
  return IrText(fmt::format(R"(
    define i64 @method(ptr %other, i1 %is_usual, i64 %k) {{
    entry:
      %object = call ptr @cojvm.allocate(i32 0, i64 {}, ptr null)
      %place = getelementptr inbounds i8, ptr %object, i64 8
      store i64 %k, ptr %place, !FIELD
      {}
    }})",
                            bytes, rest));
}

bool stays_on_heap(IrText ir, bool any_index = false) {
  return ir.run(allocate_on_stack, any_index).count("@cojvm.allocate") == 1;
}

TEST(StackAllocation, TakesAnObjectThatIsOnlyReadAndWritten) {
  EXPECT_FALSE(stays_on_heap(allocation("%value = load i64, ptr %place, !FIELD\n ret i64 %value")));
}

TEST(StackAllocation, LeavesAnObjectThatIsStoredOrPassed) {
  EXPECT_TRUE(stays_on_heap(allocation("store ptr %object, ptr %other\n ret i64 0")));
  EXPECT_TRUE(stays_on_heap(allocation("call void @unknown(ptr %object)\n ret i64 0")));
}

TEST(StackAllocation, LeavesALargeObject) {
  EXPECT_FALSE(stays_on_heap(allocation("ret i64 0", kMaxStackObjectBytes)));
  EXPECT_TRUE(stays_on_heap(allocation("ret i64 0", kMaxStackObjectBytes + 8)));
}

TEST(StackAllocation, TakesAnArrayWithAVariableIndexOnlyIfAsked) {
  constexpr std::string_view kRead = R"(
      %element = getelementptr inbounds i32, ptr %place, i64 %k
      %value = load i32, ptr %element, !INTS
      ret i64 0)";
  EXPECT_TRUE(stays_on_heap(allocation(kRead)));
  EXPECT_FALSE(stays_on_heap(allocation(kRead), /*any_index=*/true));
}

TEST(StackAllocation, RebuildsAnObjectWithItsFieldsAtAColdExit) {
  IrText ir = allocation(R"(
      br i1 %is_usual, label %usual, label %cold
    usual:
      ret i64 0
    cold:
      %result = call i64 (...) @cojvm.cold_exit(ptr %object)
      ret i64 %result)");
  ir.run(allocate_on_stack, /*any_index=*/false);
  EXPECT_EQ(ir.count("@cojvm.allocate"), 0);
  EXPECT_EQ(ir.count("@cojvm.rebuild"), 1);
  EXPECT_EQ(ir.count("store i64"), 2);
}

TEST(StackAllocation, LocksAnObjectOnlyOnceItIsRebuilt) {
  IrText ir = allocation(R"(
      call void @cojvm.lock(ptr null, ptr %object, ptr null)
      br i1 %is_usual, label %usual, label %cold
    usual:
      %was_owner = call i1 @cojvm.unlock(ptr null, ptr %object)
      ret i64 0
    cold:
      %result = call i64 (...) @cojvm.cold_exit(ptr %object)
      ret i64 %result)");
  ir.run(allocate_on_stack, /*any_index=*/false);
  EXPECT_EQ(ir.count("@cojvm.lock") + ir.count("@cojvm.unlock"), 0);
  EXPECT_EQ(ir.count("@cojvm.relock"), 1);
}

}  // namespace
}  // namespace cojvm::jit
