#include "gpu/device/nvrtc.hpp"

#include <gtest/gtest.h>

#include "gpu/device/device.hpp"

namespace cojvm::gpu {
namespace {

TEST(Nvrtc, FindsAKernelsParametersAndReportsMistakes) {
  const std::string source =
      "struct Triple { int a, b, c; };\n"
      "template <typename T> __global__ void f(T* out, bool z, short s, float x, Triple t) { *out = z + s + x + t.c; }";
  try {
    const CompiledSource compiled = compile_with_nvrtc(source, "f<double>", 90);
    EXPECT_EQ(compiled.parameter_bytes, (std::vector<std::size_t>{8, 1, 2, 4, 12}));
    EXPECT_TRUE(compiled.image.starts_with("\177ELF"));
  } catch (const NoDevice& missing) {
    GTEST_SKIP() << missing.reason;
  }
  EXPECT_THROW(compile_with_nvrtc(source, "g", 90), BadSource);
  EXPECT_THROW(compile_with_nvrtc("__global__ void f() { g(); }", "f", 90), BadSource);
  EXPECT_THROW(compile_with_nvrtc("__device__ int f;", "&f", 90), BadSource);
}

TEST(Nvrtc, IsNoNewerThanTheDriver) {
  for (const std::string& file : nvrtc_candidates(12020, "/cuda-13")) EXPECT_TRUE(file.ends_with("libnvrtc.so.12"));
  const std::vector<std::string> files = nvrtc_candidates(13000, "/cuda");
  EXPECT_EQ(files.front(), "libnvrtc.so.13");
  EXPECT_TRUE(files.back().ends_with("libnvrtc.so.12"));
}

}  // namespace
}  // namespace cojvm::gpu
