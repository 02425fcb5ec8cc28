#include "gpu/ordered_additions.hpp"

namespace cojvm::gpu {
namespace {

constexpr std::size_t kMostNoted = std::size_t{1} << 16;

thread_local ChunkAdditions* current = nullptr;

}  // namespace

void ChunkAdditions::Addition::make() const {
  if (is_float) {
    *static_cast<float*>(place) += static_cast<float>(amount);
  } else {
    *static_cast<double*>(place) += amount;
  }
}

ChunkAdditions::ChunkAdditions(vm::JavaThread& thread, AdditionTurns& turns, std::size_t chunk)
    : thread_(thread), turns_(turns), chunk_(chunk), has_turn_(turns.chunk_ == chunk) {
  current = this;
}

ChunkAdditions::~ChunkAdditions() {
  current = nullptr;
  if (!has_turn_) take_turn();
  const std::lock_guard lock(turns_.mutex_);
  ++turns_.chunk_;
  turns_.passed_.notify_all();
}

void ChunkAdditions::add(void* place, double amount, bool is_float) {
  ChunkAdditions& self = *current;
  const Addition addition{place, amount, is_float};
  if (self.has_turn_) return addition.make();
  self.noted_.push_back(addition);
  if (self.noted_.size() == kMostNoted) self.take_turn();
}

// The kernel's arguments keep the places alive.
void ChunkAdditions::take_turn() {
  thread_.blocked([&] {
    std::unique_lock lock(turns_.mutex_);
    turns_.passed_.wait(lock, [&] { return turns_.chunk_ == chunk_; });
  });
  has_turn_ = true;
  for (const Addition& addition : noted_) addition.make();
}

}  // namespace cojvm::gpu
