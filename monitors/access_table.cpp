#include "monitors/access_table.hpp"

#include <linux/membarrier.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <utility>

#include "base/activity.hpp"

namespace cojvm::monitors {
namespace {

using hlrc::Right;

// In an entry, beside the bits that the fast paths test.
constexpr std::uint8_t kReserved = block::kAttention << 1;
/// The right has changed before.
constexpr std::uint8_t kFamiliar = kReserved << 1;

void membarrier(int command) {
  if (syscall(SYS_membarrier, command, 0, 0) != 0) {
    base::fatal("several nodes need the membarrier system call: {}", std::strerror(errno));
  }
}

}  // namespace

AccessTable::AccessTable(const SideTables& tables, TokenService& tokens, threads::Registry& threads)
    : tables_(tables), tokens_(tokens), threads_(threads) {
  if (tokens.has_peers()) membarrier(MEMBARRIER_CMD_REGISTER_PRIVATE_EXPEDITED);
  tokens.set_holder(TokenKind::block, *this);
}

Right AccessTable::right_at(std::uintptr_t address) const {
  const std::uint8_t rights = tables_.block_at(address) ^ tables_.first_rights(address);
  if ((rights & block::kMayWrite) != 0) return Right::write;
  if ((rights & kReserved) != 0) return Right::reserved;
  return (rights & block::kMayRead) != 0 ? Right::read : Right::none;
}

void AccessTable::set_entry(std::uintptr_t address, Right right, Ending ending) {
  constexpr std::uint8_t kRights[] = {0, block::kMayRead, block::kMayRead | kReserved, block::kAllRights};
  tables_.block_at(address) = (kRights[raw(right)] ^ tables_.first_rights(address)) |
                              (ending == Ending::reported ? block::kAttention : 0) | kFamiliar;
}

void AccessTable::begin(threads::Thread& thread, std::uintptr_t address, Access access) {
  const std::uintptr_t start = address & ~(block::kBytes - 1);
  Waiter waiter{thread, address, access == Access::write ? Right::write : Right::read};
  // A first read only brings data here, as a miss of a page does. It is no sign of contention.
  const bool is_first_read = access == Access::read && (tables_.block_at(start) & kFamiliar) == 0;
  const base::ScopedActivity activity(is_first_read ? base::Activity::page : base::Activity::lock, address);
  TokenService::Section section(tokens_);
  if (right_at(start) == Right::reserved && access == Access::write)
    tables_.block_at(start) ^= kReserved | block::kMayWrite;
  if (right_at(start) >= waiter.right) return;
  thread.access_in_flight = nullptr;
  blocks_[start].waiters.push_back(&waiter);
  settle(start);
  while (!waiter.served) section.outside([&] { thread.await_signal(); });
  if (right_at(start) == Right::reserved) thread.contended_block = &tables_.block_at(start);
}

void AccessTable::end(const void* entry) {
  const std::uintptr_t start = (reinterpret_cast<std::uintptr_t>(entry) - tables_.blocks) * block::kBytes;
  const TokenService::Section section(tokens_);
  const auto found = blocks_.find(start);
  if (found == blocks_.end()) return;
  if (std::exchange(found->second.unused, false)) {
    const bool is_writer = right_at(start) >= Right::reserved;
    tokens_.first_use_ended(TokenKind::block, start, is_writer ? NextUse::soon : NextUse::unlikely);
  }
  settle(start);
}

// The waiters' accesses are put in flight on their behalf, so that the token stays until each has had its turn.
void AccessTable::granted(std::uintptr_t address, Right right, base::ByteView /*cargo*/) {
  Block& block = blocks_[address];
  block.requested = false;
  block.unused = true;
  const auto writes = [](const Waiter* waiter) { return waiter->right == Right::write; };
  if (right == Right::reserved && std::ranges::any_of(block.waiters, writes)) right = Right::write;
  set_entry(address, right, Ending::reported);
  std::erase_if(block.waiters, [&](Waiter* waiter) {
    if (waiter->right > right) return false;
    waiter->thread.access_in_flight = &tables_.block_at(address);
    waiter->served = true;
    waiter->thread.signal();
    return true;
  });
  settle(address);
}

// After the barrier, an access either is seen in flight and will see the attention bit, or will see the lesser right.
void AccessTable::recalled(std::uintptr_t address, Right keep) {
  blocks_[address].recalled = right_at(address);
  set_entry(address, keep, Ending::reported);
  membarrier(MEMBARRIER_CMD_PRIVATE_EXPEDITED);
  settle(address);
}

// As in a recall, but a block with an access in flight gets its right back.
void AccessTable::share(std::vector<std::uintptr_t>& addresses) {
  std::erase_if(addresses, [&](std::uintptr_t address) { return blocks_.contains(address); });
  for (const std::uintptr_t address : addresses) set_entry(address, Right::read, Ending::unnoticed);
  membarrier(MEMBARRIER_CMD_PRIVATE_EXPEDITED);
  std::erase_if(addresses, [&](std::uintptr_t address) {
    const bool is_in_use = threads_.has_access_in_flight(&tables_.block_at(address));
    if (is_in_use) set_entry(address, Right::write, Ending::unnoticed);
    return is_in_use;
  });
}

void AccessTable::given(std::uintptr_t address) { set_entry(address, Right::read, Ending::unnoticed); }

void AccessTable::forgotten(std::uintptr_t address) { tables_.block_at(address) = 0; }

void AccessTable::settle(std::uintptr_t address) {
  Block& block = blocks_[address];
  if (block.recalled && !threads_.has_access_in_flight(&tables_.block_at(address))) {
    tokens_.surrender(TokenKind::block, address, *std::exchange(block.recalled, std::nullopt), {});
  }
  if (!block.waiters.empty() && !std::exchange(block.requested, true)) {
    tokens_.request(TokenKind::block, address, std::ranges::max(block.waiters, {}, &Waiter::right)->right);
  }
  if (block.unused || block.recalled) return;
  set_entry(address, right_at(address), Ending::unnoticed);
  if (!block.requested) blocks_.erase(address);
}

}  // namespace cojvm::monitors
