#include "gpu/device/simulated_blocks.hpp"

#include "base/sparse_array.hpp"

// Saves the registers that a call keeps, and goes on from another stack. The first time, that holds a function, which
// gets the third argument. The C library's swapcontext would make a system call each time.
extern "C" [[gnu::visibility("hidden")]] void cojvm_switch_stack(void** saved, void* next, void* argument);
asm(R"(
  .pushsection .text
cojvm_switch_stack:
  push %rbp; push %rbx; push %r12; push %r13; push %r14; push %r15
  mov %rsp, (%rdi)
  mov %rsi, %rsp
  pop %r15; pop %r14; pop %r13; pop %r12; pop %rbx; pop %rbp
  mov %rdx, %rdi
  pop %rax
  jmp *%rax
  .popsection
)");

namespace cojvm::gpu {
namespace {

constexpr int kPoison = 0xA5;
constexpr std::size_t kSavedRegisters = 6;
/// Not a multiple of the page size, or the tops of all stacks would compete for one set of the cache.
constexpr std::size_t kStackBytes = (std::size_t{256} << 10) + 320;

void refuse_barrier(SimulatedThread* /*self*/) { COJVM_CHECK(false, "only some threads of a block come to a barrier"); }

}  // namespace

struct SimulatedBlocks::Fiber : SimulatedThread {
  SimulatedBlocks* owner;
  void* stack;
  bool has_ended;
};

struct SimulatedBlocks::Memory {
  alignas(16) std::array<std::byte, kSharedBytes> shared;
  std::array<Fiber, kThreadsPerBlock> fibers;
  base::SparseArray<std::byte> stacks{kThreadsPerBlock * kStackBytes};
};

SimulatedBlocks::SimulatedBlocks() = default;

SimulatedBlocks::~SimulatedBlocks() = default;

void SimulatedBlocks::run(SimulatedEntry entry, const Grid& grid, const std::uint64_t* parameters) {
  const auto& [blocks, threads] = grid;
  COJVM_CHECK(threads[0] * threads[1] * threads[2] == kThreadsPerBlock && threads[2] <= 64, "a block has a bad shape");
  COJVM_CHECK(grid.block_count() != 0 && blocks[0] <= INT32_MAX && std::max(blocks[1], blocks[2]) <= UINT16_MAX,
              "a grid has a bad shape");
  if (memory_ == nullptr) memory_ = std::make_unique<Memory>();
  std::memset(memory_->shared.data(), kPoison, kSharedBytes);
  entry_ = entry;
  parameters_ = parameters;
  SimulatedThread block{.threads = threads, .blocks = blocks, .shared = memory_->shared.data()};
  for (block.block[2] = 0; block.block[2] < blocks[2]; ++block.block[2]) {
    for (block.block[1] = 0; block.block[1] < blocks[1]; ++block.block[1]) {
      for (block.block[0] = 0; block.block[0] < blocks[0]; ++block.block[0]) run_block(block);
    }
  }
}

// Threads need stacks of their own only if there is a barrier, which the first one shows.
void SimulatedBlocks::run_block(const SimulatedThread& block) {
  std::array<Fiber, kThreadsPerBlock>& fibers = memory_->fibers;
  prepare(fibers[0], block, 0);
  resume(fibers[0]);
  if (fibers[0].has_ended) {
    SimulatedThread self = block;
    self.barrier = refuse_barrier;
    for (self.thread[2] = 0; self.thread[2] < block.threads[2]; ++self.thread[2]) {
      for (self.thread[1] = 0; self.thread[1] < block.threads[1]; ++self.thread[1]) {
        self.thread[0] = self.thread[1] + self.thread[2] == 0 ? 1 : 0;
        for (; self.thread[0] < block.threads[0]; ++self.thread[0]) entry_(parameters_, &self);
      }
    }
    return;
  }
  for (unsigned number = 1; number < kThreadsPerBlock; ++number) {
    prepare(fibers[number], block, number);
    resume(fibers[number]);
  }
  for (bool is_downward = true;; is_downward = !is_downward) {
    const auto ended = std::ranges::count_if(fibers, &Fiber::has_ended);
    if (ended == kThreadsPerBlock) break;
    if (ended != 0) refuse_barrier(nullptr);
    for (unsigned i = 0; i < kThreadsPerBlock; ++i) resume(fibers[is_downward ? kThreadsPerBlock - 1 - i : i]);
  }
  std::memset(memory_->shared.data(), kPoison, kSharedBytes);
}

void SimulatedBlocks::prepare(Fiber& fiber, const SimulatedThread& block, unsigned number) {
  // As after a call: the function, and above it the place of a return address.
  auto** top = reinterpret_cast<void**>(memory_->stacks.data() + (number + 1) * kStackBytes);
  top[-1] = nullptr;
  top[-2] = reinterpret_cast<void*>(&run_fiber);
  fiber = {block, this, static_cast<void*>(top - 2 - kSavedRegisters), false};
  const auto& [width, height, depth] = block.threads;
  fiber.thread = {number % width, number / width % height, number / width / height};
  fiber.barrier = wait_at_barrier;
}

void SimulatedBlocks::resume(Fiber& fiber) { cojvm_switch_stack(&own_stack_, fiber.stack, &fiber); }

void SimulatedBlocks::run_fiber(void* fiber) {
  auto& self = *static_cast<Fiber*>(fiber);
  self.owner->entry_(self.owner->parameters_, &self);
  self.has_ended = true;
  wait_at_barrier(&self);
  __builtin_trap();
}

void SimulatedBlocks::wait_at_barrier(SimulatedThread* self) {
  auto* fiber = static_cast<Fiber*>(self);
  cojvm_switch_stack(&fiber->stack, fiber->owner->own_stack_, nullptr);
}

}  // namespace cojvm::gpu
