#include "jit/passes/unroll.hpp"

#include <fmt/core.h>
#include <gtest/gtest.h>

#include "tests/jit/ir_text.hpp"

namespace cojvm::jit {
namespace {

/// How many copies there come to be of a loop's body, which ends by defining %goes_on.
std::size_t copies_of(std::string_view body) {
  IrText ir(fmt::format(R"(
    define void @method(ptr %place) {{
    entry:
      br label %loop
    loop:
      %i = phi i32 [0, %entry], [%following, %loop]
      %following = add i32 %i, 1
      store i32 %i, ptr %place
      {}
      br i1 %goes_on, label %loop, label %done
    done:
      ret void
    }})",
                        body));
  const auto unroll = [](llvm::Function& function) { run_passes(*function.getParent(), "function(loop-unroll)"); };
  return ir.run(request_unrolling).run(unroll).count("store i32");
}

TEST(Unroll, CopiesASmallCountedLoop) { EXPECT_EQ(copies_of("%goes_on = icmp slt i32 %following, 1000"), 4); }

TEST(Unroll, LeavesALoopThatCalls) {
  EXPECT_EQ(copies_of("call void @unknown(ptr null)\n %goes_on = icmp slt i32 %following, 1000"), 1);
}

TEST(Unroll, LeavesALoopThatDataEnds) { EXPECT_EQ(copies_of("%goes_on = load volatile i1, ptr %place"), 1); }

}  // namespace
}  // namespace cojvm::jit
