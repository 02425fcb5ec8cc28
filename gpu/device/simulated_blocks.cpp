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
  std::vector<Fiber> fibers;
  std::optional<base::SparseArray<std::byte>> stacks;
};

SimulatedBlocks::SimulatedBlocks() = default;

SimulatedBlocks::~SimulatedBlocks() = default;

void SimulatedBlocks::run(SimulatedEntry entry, const Grid& grid, std::uint64_t first, std::uint64_t end,
                          const std::uint64_t* parameters) {
  const auto& [blocks, threads] = grid;
  const std::size_t size = volume_of(threads);
  COJVM_CHECK(size != 0 && size <= kMaxThreadsPerBlock && threads[2] <= 64, "a block has a bad shape");
  COJVM_CHECK(grid.block_count() != 0 && blocks[0] <= INT32_MAX && std::max(blocks[1], blocks[2]) <= UINT16_MAX,
              "a grid has a bad shape");
  if (memory_ == nullptr) memory_ = std::make_unique<Memory>();
  if (!memory_->stacks || memory_->stacks->size() < size * kStackBytes) memory_->stacks.emplace(size * kStackBytes);
  memory_->fibers.resize(size);
  std::memset(memory_->shared.data(), kPoison, kSharedBytes);
  entry_ = entry;
  parameters_ = parameters;
  SimulatedThread block{.threads = threads, .blocks = blocks, .shared = memory_->shared.data()};
  for (std::uint64_t number = first; number < end; ++number) {
    block.block = {static_cast<unsigned>(number % blocks[0]), static_cast<unsigned>(number / blocks[0] % blocks[1]),
                   static_cast<unsigned>(number / blocks[0] / blocks[1])};
    run_block(block);
  }
}

// Threads need stacks of their own only if there is a barrier, which the first one shows.
void SimulatedBlocks::run_block(const SimulatedThread& block) {
  std::vector<Fiber>& fibers = memory_->fibers;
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
  for (unsigned number = 1; number < fibers.size(); ++number) {
    prepare(fibers[number], block, number);
    resume(fibers[number]);
  }
  for (bool is_downward = true;; is_downward = !is_downward) {
    const std::size_t ended = std::ranges::count_if(fibers, &Fiber::has_ended);
    if (ended == fibers.size()) break;
    if (ended != 0 && !fibers[0].may_leave_early) refuse_barrier(nullptr);
    for (std::size_t i = 0; i < fibers.size(); ++i) {
      if (Fiber& fiber = fibers[is_downward ? fibers.size() - 1 - i : i]; !fiber.has_ended) resume(fiber);
    }
  }
  std::memset(memory_->shared.data(), kPoison, kSharedBytes);
}

void SimulatedBlocks::prepare(Fiber& fiber, const SimulatedThread& block, unsigned number) {
  // As after a call: the function, and above it the place of a return address.
  auto** top = reinterpret_cast<void**>(memory_->stacks->data() + (number + 1) * kStackBytes);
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
