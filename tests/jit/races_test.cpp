#include "jit/passes/races.hpp"

#include <gtest/gtest.h>

#include "tests/jit/ir_text.hpp"

namespace cojvm::jit {
namespace {

constexpr std::string_view kAccesses = R"(
  define void @method(ptr %arguments, i1 %goes_on) {
  entry:
    %variable = alloca i32
    %object = load ptr, ptr %arguments
    %class_id = load i32, ptr %object, !HEADER
    %place = getelementptr inbounds i8, ptr %object, i64 8
    %outside = load i32, ptr %place, !FIELD
    %unaligned = load i64, ptr %place, align 1
    store i32 %outside, ptr %variable
    br label %loop
  loop:
    %inside = load i32, ptr %place, !FIELD
    %ordered = load atomic i32, ptr %place acquire, align 4
    store i32 %inside, ptr %place, !FIELD
    br i1 %goes_on, label %loop, label %done
  done:
    ret void
  })";

TEST(Races, OnlyPlainAlignedAccessesToTheHeapBecomeUnordered) {
  IrText ir(kAccesses);
  ir.run(allow_races);
  EXPECT_EQ(ir.count("%outside = load atomic"), 1);
  EXPECT_EQ(ir.count("%inside = load atomic"), 1);
  EXPECT_EQ(ir.count("store atomic i32 %inside"), 1);
  EXPECT_EQ(ir.count(" unordered"), 3);
  EXPECT_EQ(ir.count(" acquire"), 1);
}

TEST(Races, TheVectoriserSeesPlainAccessesOnlyInLoops) {
  IrText ir(kAccesses);
  ir.run(allow_races).run(expose_to_vectorizer);
  EXPECT_EQ(ir.count("%outside = load atomic"), 1);
  EXPECT_EQ(ir.count(" unordered"), 1);
  EXPECT_EQ(ir.count(" acquire"), 1);
}

TEST(Races, ACopyingLoopDoesNotBecomeACallOfMemmove) {
  constexpr std::string_view kCopy = R"(
    define void @method(ptr %arguments, i64 %n) {
    entry:
      %array = load ptr, ptr %arguments
      br label %loop
    loop:
      %i = phi i64 [0, %entry], [%following, %loop]
      %following = add nuw nsw i64 %i, 1
      %from = getelementptr inbounds i32, ptr %array, i64 %following
      %to = getelementptr inbounds i32, ptr %array, i64 %i
      %value = load i32, ptr %from, !INTS
      store i32 %value, ptr %to, !INTS
      %goes_on = icmp ult i64 %following, %n
      br i1 %goes_on, label %loop, label %done
    done:
      ret void
    })";
  const auto find_idioms = [](llvm::Function& function) { run_passes(*function.getParent(), "loop(loop-idiom)"); };
  EXPECT_EQ(IrText(kCopy).run(find_idioms).count("@llvm.memmove"), 1);
  EXPECT_EQ(IrText(kCopy).run(allow_races).run(expose_to_vectorizer).run(find_idioms).count("@llvm.mem"), 0);
}

}  // namespace
}  // namespace cojvm::jit
