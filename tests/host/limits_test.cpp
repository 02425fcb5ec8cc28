#include <gtest/gtest.h>
#include <unistd.h>

#include <fstream>

#include "base/heap_sizes.hpp"
#include "base/host_limits.hpp"

namespace cojvm::base {
namespace {

namespace fs = std::filesystem;

constexpr std::uint64_t kMiB = 1 << 20, kGiB = kMiB << 10, kTiB = kGiB << 10, kNoLimit = UINT64_MAX;

class HostLimits : public testing::Test {
 protected:
  ~HostLimits() override { fs::remove_all(root); }

  void write(const std::string& name, const std::string& text) {
    fs::create_directories((root / name).parent_path());
    std::ofstream(root / name) << text << '\n';
  }

  const fs::path root = fs::temp_directory_path() / ("cojvm-limits-" + std::to_string(getpid()));
};

TEST_F(HostLimits, TheTightestGroupAboveCounts) {
  write("proc/self/mountinfo", "30 20 0:26 / /cg rw shared:4 - cgroup2 cgroup2 rw,nsdelegate");
  write("proc/self/cgroup", "0::/job/step");
  write("cg/job/step/memory.max", "max");
  write("cg/job/step/cpu.max", "max 100000");
  EXPECT_FALSE(cpu_quota(root));
  EXPECT_EQ(usable_memory_bytes(root), usable_memory_bytes(root / "absent"));
  write("cg/job/memory.max", std::to_string(64 * kMiB));
  write("cg/job/cpu.max", "250000 100000");
  write("cg/cpu.max", "800000 100000");
  EXPECT_EQ(usable_memory_bytes(root), 64 * kMiB);
  EXPECT_EQ(cpu_quota(root)->cores, 3U);
}

TEST_F(HostLimits, AContainerMountsOnlyItsOwnGroupOfVersion1) {
  write("proc/self/mountinfo",
        "31 20 0:27 /docker/a /cg/memory ro - cgroup cgroup rw,memory\n"
        "32 20 0:28 /docker/a /cg/cpu ro - cgroup cgroup rw,cpu,cpuacct\n"
        "33 20 0:27 /docker/b /other ro - cgroup cgroup rw,memory");
  write("proc/self/cgroup", "5:cpuset:/x\n4:memory:/docker/a\n3:cpu,cpuacct:/docker/a");
  write("cg/memory/memory.limit_in_bytes", std::to_string(96 * kMiB));
  write("other/memory.limit_in_bytes", "4096");
  write("cg/cpu/cpu.cfs_period_us", "100000");
  write("cg/cpu/cpu.cfs_quota_us", "-1");
  EXPECT_EQ(usable_memory_bytes(root), 96 * kMiB);
  EXPECT_FALSE(cpu_quota(root));
  write("cg/cpu/cpu.cfs_quota_us", "200000");
  EXPECT_EQ(cpu_quota(root)->cores, 2U);
}

TEST_F(HostLimits, ProcessesShareWhatStrictOvercommitLeaves) {
  write("proc/meminfo", "MemTotal: 9 kB\nCommitLimit:   5120 kB\nCommitted_AS:  1024 kB");
  EXPECT_GT(reservable_bytes(2, root), kGiB);
  write("proc/sys/vm/overcommit_memory", "2");
  EXPECT_EQ(reservable_bytes(2, root), 2 * kMiB);
}

TEST(HeapSizes, TheDefaultIsAQuarterOfTheMemoryIfThatFits) {
  EXPECT_EQ(default_heap_bytes(9, 24 * kGiB, kNoLimit), 6 * kGiB);
  EXPECT_EQ(default_heap_bytes(9, 2 * kTiB, kNoLimit), 256 * kGiB);
  for (unsigned nodes = 1; nodes <= 64; ++nodes) {
    EXPECT_EQ(default_heap_bytes(nodes, 64 * kTiB, kNoLimit), largest_heap_bytes(nodes));
    const std::uint64_t heap = default_heap_bytes(nodes, kTiB, 32 * kGiB);
    const std::uint64_t slice = slice_bytes(nodes, heap, 32 * kGiB);
    EXPECT_GE(slice, 2 * heap);
    EXPECT_LE(nodes * slice, 16 * kGiB);
  }
}

TEST(HeapSizes, ASliceIsRoomyUnlessAddressesAreScarce) {
  EXPECT_EQ(slice_bytes(1, 2 * kGiB, kNoLimit), 16 * kGiB);
  EXPECT_EQ(slice_bytes(1, 2 * kGiB, 8 * kGiB), 4 * kGiB);
}

}  // namespace
}  // namespace cojvm::base
