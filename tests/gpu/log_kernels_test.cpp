// Runs the GPU's kernels for a log of additions on the CPU. All warps of a block keep step, so its barrier serves them.

#include <gtest/gtest.h>

#include <map>
#include <random>

#include "gpu/device/log_passes.hpp"
#include "gpu/device/simulated_blocks.hpp"

#define KERNEL static
#define DEVICE
#define SHARED static

namespace {

cojvm::gpu::SimulatedThread* running = nullptr;

unsigned thread_in_block() { return running->thread[0]; }
unsigned own_block() { return running->block[0]; }
unsigned block_count() { return running->blocks[0]; }

void meet_block() {
  cojvm::gpu::SimulatedThread* self = running;
  self->barrier(self);
  running = self;
}

void meet_warp() { meet_block(); }

void prefetch(const void* place) { __builtin_prefetch(place); }

unsigned lanes_where(bool holds) {
  using cojvm::gpu::kWarpThreads;
  static std::array<unsigned, cojvm::gpu::kWarpsPerBlock> votes;
  unsigned& of_warp = votes[thread_in_block() / kWarpThreads];
  const unsigned own = 1U << thread_in_block() % kWarpThreads;
  of_warp = holds ? of_warp | own : of_warp & ~own;
  meet_block();
  const unsigned lanes = of_warp;
  meet_block();
  return lanes;
}

}  // namespace

#include "gpu/device/log_kernels.cu"

namespace cojvm::gpu {
namespace {

template <typename... Parameters>
void call(void (*kernel)(Parameters...), const std::uint64_t* words) {
  std::apply(kernel, std::tuple{std::bit_cast<Parameters>(*words++)...});
}

template <auto Kernel>
void entry_of(const std::uint64_t* parameters, SimulatedThread* self) {
  running = self;
  call(Kernel, parameters);
}

DevicePtr address_of(const void* memory) { return DevicePtr{reinterpret_cast<std::uint64_t>(memory)}; }

void run_kernels(const WrittenLog& log) {
  const std::map<std::string, SimulatedEntry> entries{{"count_digits", entry_of<count_digits>},
                                                      {"sum_counts", entry_of<sum_counts>},
                                                      {"move_entries", entry_of<move_entries>},
                                                      {"add_entries", entry_of<add_entries>}};
  SimulatedBlocks blocks;
  for (const auto& [kernel, grid, parameters] : launches_for(log))
    blocks.run(entries.at(kernel), grid, 0, grid.block_count(), parameters.data());
}

struct Sums {
  std::array<double, 300> wide{};
  std::array<float, 100> narrow{};

  bool operator==(const Sums&) const = default;
};

class LogKernels : public testing::TestWithParam<unsigned> {};

TEST_P(LogKernels, AddInTheLoopsOrder) {
  constexpr unsigned kIterationBits = 13, kPerIteration = 3;
  const unsigned count = GetParam();
  std::mt19937 random(count);
  Sums sums, in_order;
  std::vector<std::vector<LogEntry>> by_iteration(divide_up(count, kPerIteration));
  for (unsigned i = 0; i < count; ++i) {
    const double amount = std::ldexp(static_cast<float>(random()) - 0x1p31F, static_cast<int>(random() % 60));
    const unsigned index = random() % 2 == 0 ? 7 : random();  // One place has a long run.
    const bool is_float = random() % 3 == 0;
    const void* place = is_float ? static_cast<void*>(&(in_order.narrow[index % 100] += static_cast<float>(amount)))
                                 : &(in_order.wide[index % 300] += amount);
    const LogWord key = (raw(address_of(place)) - raw(address_of(&in_order))) / 2 | (is_float ? kFloatKey : 0);
    by_iteration[i / kPerIteration].push_back({key << kIterationBits | i / kPerIteration, amount});
  }
  std::ranges::shuffle(by_iteration, random);
  std::vector<LogEntry> entries, spare(count);
  for (const std::vector<LogEntry>& some : by_iteration) entries.insert(entries.end(), some.begin(), some.end());

  const auto tables = std::make_unique<DigitTables>();
  run_kernels({.entries = address_of(entries.data()),
               .spare_entries = address_of(spare.data()),
               .tables = address_of(tables.get()),
               .count = count,
               .lowest_place = raw(address_of(&sums)),
               .iteration_bits = kIterationBits,
               .key_bits = static_cast<unsigned>(std::bit_width(sizeof(Sums) / 2)) + kIterationBits});
  EXPECT_EQ(sums, in_order);
}

INSTANTIATE_TEST_SUITE_P(Lengths, LogKernels, testing::Values(1, 31, 256, 257, 4096, 20'011));

}  // namespace
}  // namespace cojvm::gpu
