#include "gpu/ordered_additions.hpp"

#include "gpu/workers.hpp"

namespace cojvm::gpu {
namespace {

/// A cache line belongs to one group.
constexpr std::size_t kLineBytes = 64;

}  // namespace

ChunkAdditions::ChunkAdditions(vm::JavaThread& thread, AdditionTurns& turns, std::uint32_t chunk)
    : thread_(thread), turns_(turns), chunk_(chunk) {}

ChunkAdditions::~ChunkAdditions() {
  for (std::size_t group = 0; group < kAdditionGroups; ++group) {
    add_to(group);
    turns_.groups[group].chunk = chunk_ + 1;
    turns_.groups[group].chunk.notify_all();
  }
}

ChunkAdditions::Notes& ChunkAdditions::own_notes() {
  thread_local const std::unique_ptr<Notes> kNotes = std::make_unique_for_overwrite<Notes>();
  return *kNotes;
}

void ChunkAdditions::note(ChunkAdditions* self, std::uintptr_t place, double amount) {
  const std::size_t group = place / kLineBytes % kAdditionGroups;
  self->notes_[group][self->counts_[group]++] = {place, amount};
  if (self->counts_[group] == kMostNoted) self->add_to(group);
}

// The kernel's arguments keep the places alive.
void ChunkAdditions::add_to(std::size_t group) {
  const std::atomic<std::uint32_t>& turn = turns_.groups[group].chunk;
  spin_until([&] { return turn == chunk_; });
  for (std::uint32_t seen = turn; seen != chunk_; seen = turn) thread_.blocked([&] { turn.wait(seen); });
  for (const auto [place, amount] : std::span(notes_[group]).first(std::exchange(counts_[group], 0))) {
    if ((place & kFloatPlace) != 0) {
      *reinterpret_cast<float*>(place - kFloatPlace) += static_cast<float>(amount);
    } else {
      *reinterpret_cast<double*>(place) += amount;
    }
  }
}

}  // namespace cojvm::gpu
