// Holds every known member, builtin and intrinsic against the JDK's class files. No VM starts.

#include "vm/jdk/expectations.hpp"

#include <gtest/gtest.h>

#include <algorithm>
#include <filesystem>
#include <fstream>

#include "vm/jdk/class_traits.hpp"

namespace cojvm::vm::jdk {
namespace {

/// tests/behaviour/releases.sh sets these for the later releases.
std::string setting(const char* name, const char* usual) {
  const char* value = std::getenv(name);
  return value != nullptr ? value : usual;
}

std::optional<base::Bytes> read_class(std::string_view name) {
  std::vector<std::filesystem::path> folders(
      std::filesystem::directory_iterator(setting("COJVM_TESTED_MODULES", COJVM_JDK_MODULES)), {});
  folders.emplace_back(COJVM_API_CLASSES);
  folders.emplace_back(COJVM_RUNTIME_CLASSES);
  for (const std::filesystem::path& folder : folders) {
    std::ifstream file(folder / (std::string(name) + ".class"), std::ios::binary);
    if (file) return base::Bytes(std::istreambuf_iterator<char>(file), {});
  }
  return std::nullopt;
}

bool is_met(const Expectation& row) {
  std::optional<base::Bytes> bytes = read_class(row.owner);
  if (!bytes) return false;
  if (row.name.empty()) return true;
  const ClassFile file(std::move(*bytes));
  const auto matches = [&](const auto& member) {
    return member.name == row.name && member.descriptor == row.descriptor;
  };
  return std::ranges::any_of(file.methods, matches) || std::ranges::any_of(file.fields, matches) ||
         std::ranges::any_of(injected_fields(row.owner), matches);
}

bool is_enrolled(std::string_view owner, std::string_view name) {
  return std::ranges::any_of(expectations(),
                             [&](const Expectation& row) { return row.owner == owner && row.name == name; });
}

TEST(Expectations, AreAllMet) {
  const unsigned release = std::stoul(setting("COJVM_TESTED_RELEASE", "17"));
  for (const Expectation& row : expectations()) {
    if (!row.releases.include(release)) continue;
    EXPECT_TRUE(is_met(row)) << row.owner << ' ' << row.name << ' ' << row.descriptor;
  }
}

TEST(Expectations, HaveEveryKindOfRow) {
  EXPECT_TRUE(is_enrolled("java/lang/VerifyError", "")) << "an exception";
  EXPECT_TRUE(is_enrolled("java/lang/Thread", "eetop")) << "a known field";
  EXPECT_TRUE(is_enrolled("java/lang/Throwable", "printStackTrace")) << "a known method, of JNI";
  EXPECT_TRUE(is_enrolled("java/lang/Thread", "start0")) << "a builtin";
  EXPECT_TRUE(is_enrolled("cojvm/Cuda", "launchKernel")) << "a builtin of the API";
  EXPECT_TRUE(is_enrolled("jdk/internal/misc/Unsafe", "getAndAddIntRelease")) << "an intrinsic";
}

TEST(Expectations, FailUnlessTheyMatchInFull) {
  EXPECT_TRUE(is_met({"java/lang/Math", "abs", "(I)I"}));
  EXPECT_FALSE(is_met({"java/lang/Math", "abs", "(I)"}));
  EXPECT_FALSE(is_met({"java/lang/Math", "abs", ""}));
  EXPECT_FALSE(is_met({"java/lang/Math", "abs", "(S)S"}));
  EXPECT_FALSE(is_met({"java/lang/Thread", "eetop", "I"}));
  EXPECT_FALSE(is_met({"java/lang/Maths"}));
}

}  // namespace
}  // namespace cojvm::vm::jdk
