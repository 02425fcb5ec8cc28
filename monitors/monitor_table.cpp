#include "monitors/monitor_table.hpp"

#include <algorithm>
#include <utility>

#include "base/activity.hpp"

namespace cojvm::monitors {
namespace {

using lock_word::kAttention;
using lock_word::kDepthMask;
using lock_word::kDepthUnit;
using lock_word::kMoved;
using lock_word::kOwnerMask;

constexpr int kSpins = 64;
// How often this node's own threads may go first while another node waits.
constexpr unsigned kLocalTurns = 8;

}  // namespace

MonitorTable::MonitorTable(const SideTables& tables, TokenService& tokens) : tables_(tables), tokens_(tokens) {
  tokens.set_holder(TokenKind::monitor, *this);
}

bool MonitorTable::has_token(std::uintptr_t object, std::uint32_t word) const {
  return (word & kMoved) == tables_.free_word(object);
}

bool MonitorTable::try_take(threads::Thread& thread, std::uintptr_t object) {
  std::atomic<std::uint32_t>& word = tables_.lock_word_at(object);
  for (std::uint32_t seen = word; has_token(object, seen) && (seen & kOwnerMask) == 0;) {
    if (word.compare_exchange_weak(seen, seen | lock_word::owned_by(thread))) return true;
  }
  return false;
}

bool MonitorTable::try_enter(threads::Thread& thread, std::uintptr_t object) {
  std::atomic<std::uint32_t>& word = tables_.lock_word_at(object);
  const std::uint32_t seen = word;
  if ((seen & kOwnerMask) != lock_word::owned_by(thread)) return try_take(thread, object);
  if ((seen & kDepthMask) != kDepthMask) {
    word += kDepthUnit;
    return true;
  }
  const TokenService::Section section(tokens_);
  ++records_[object].extra_depth;
  return true;
}

void MonitorTable::enter(threads::Thread& thread, std::uintptr_t object) {
  for (int spin = 0; spin < kSpins && has_token(object, tables_.lock_word_at(object)); ++spin) {
    if (try_take(thread, object)) return;
    __builtin_ia32_pause();
  }
  Entrant entrant{thread, object};
  const base::ScopedActivity activity(base::Activity::lock, object);
  TokenService::Section section(tokens_);
  acquire(section, entrant);
}

bool MonitorTable::is_queued(threads::ThreadNumber thread, std::uintptr_t object) {
  const TokenService::Section section(tokens_);
  const auto found = records_.find(object);
  const auto is_wanted = [&](const Entrant* entrant) { return entrant->thread.number() == thread; };
  return found != records_.end() && std::ranges::any_of(found->second.entrants, is_wanted);
}

void MonitorTable::acquire(TokenService::Section& section, Entrant& entrant) {
  for (;;) {
    while (entrant.state == Entrant::State::queued) section.outside([&] { entrant.thread.await_signal(); });
    Record& record = records_[entrant.object];
    const bool was_woken = entrant.state == Entrant::State::woken;
    if (was_woken) record.has_woken = false;
    if (try_take(entrant.thread, entrant.object)) return settle(entrant.object);
    entrant.state = Entrant::State::queued;
    record.entrants.insert(was_woken ? record.entrants.begin() : record.entrants.end(), &entrant);
    settle(entrant.object);
  }
}

void MonitorTable::exit(std::uintptr_t object) {
  std::atomic<std::uint32_t>& word = tables_.lock_word_at(object);
  const std::uint32_t depth = word & kDepthMask;
  if (depth != 0 && depth != kDepthMask) {
    word -= kDepthUnit;
    return;
  }
  const TokenService::Section section(tokens_);
  if (depth == 0) return release(object, NextUse::soon);
  if (Record& record = records_[object]; record.extra_depth != 0) {
    --record.extra_depth;
  } else {
    word -= kDepthUnit;
  }
  settle(object);
}

void MonitorTable::release(std::uintptr_t object, NextUse next_use) {
  Record& record = records_[object];
  tables_.lock_word_at(object) &= ~(kOwnerMask | kDepthMask);
  if (record.recalled) ++record.turns_since_recall;
  if (std::exchange(record.unused, false)) tokens_.first_use_ended(TokenKind::monitor, object, next_use);
  settle(object);
}

WaitResult MonitorTable::wait(threads::Thread& thread, std::uintptr_t object, threads::Deadline deadline) {
  if (thread.is_interrupted()) return WaitResult::interrupted;
  Entrant entrant{thread, object};
  const base::ScopedActivity activity(base::Activity::barrier, object);
  TokenService::Section section(tokens_);
  const WaitTicket ticket{++waits_ * kMaxNodes + raw(tokens_.self())};
  waiting_.emplace(ticket, &entrant);
  records_[object].wait_set.push_back(ticket);
  const std::uint32_t depth = tables_.lock_word_at(object) & kDepthMask;
  const std::uint64_t extra_depth = std::exchange(records_[object].extra_depth, 0);
  release(object, NextUse::unlikely);

  for (bool signalled = true; signalled && entrant.state == Entrant::State::apart;) {
    section.outside([&] { signalled = thread.await_signal_interruptibly(deadline); });
  }
  const bool interrupted = thread.is_interrupted();
  waiting_.erase(ticket);
  acquire(section, entrant);

  tables_.lock_word_at(object) |= depth;
  Record& record = records_[object];
  record.extra_depth = extra_depth;
  const bool notified = std::erase(record.wait_set, ticket) == 0;
  settle(object);
  if (notified) return WaitResult::notified;
  return interrupted ? WaitResult::interrupted : WaitResult::timed_out;
}

void MonitorTable::notify(std::uintptr_t object, std::size_t most_threads) {
  const TokenService::Section section(tokens_);
  const auto found = records_.find(object);
  if (found == records_.end()) return;
  std::vector<WaitTicket>& wait_set = found->second.wait_set;
  const auto end = wait_set.begin() + std::min(most_threads, wait_set.size());
  const std::vector<WaitTicket> chosen(wait_set.begin(), end);
  wait_set.erase(wait_set.begin(), end);
  for (const WaitTicket ticket : chosen) {
    if (const auto node = static_cast<NodeId>(raw(ticket) % kMaxNodes); node == tokens_.self()) {
      end_wait(ticket);
    } else {
      tokens_.tell(node, TokenKind::monitor, base::WireWriter().put(ticket).take());
    }
  }
  settle(object);
}

void MonitorTable::told(base::WireReader& in) { end_wait(in.get<WaitTicket>()); }

// The waiter joins the queue asleep: it could not take the monitor yet.
void MonitorTable::end_wait(WaitTicket ticket) {
  const auto entry = waiting_.extract(ticket);
  if (!entry) return;  // It has woken by itself.
  Entrant* entrant = entry.mapped();
  entrant->state = Entrant::State::queued;
  records_[entrant->object].entrants.push_back(entrant);
  settle(entrant->object);
}

void MonitorTable::granted(std::uintptr_t object, hlrc::Right /*right*/, base::ByteView cargo) {
  Record& record = records_[object];
  record.requested = false;
  record.unused = true;
  if (!cargo.empty()) record.wait_set = base::WireReader(cargo).get_all<WaitTicket>();
  tables_.lock_word_at(object) = tables_.free_word(object) | kAttention;
  settle(object);
}

void MonitorTable::recalled(std::uintptr_t object, hlrc::Right /*keep*/) {
  records_[object].recalled = true;
  settle(object);
}

void MonitorTable::forgotten(std::uintptr_t object) { tables_.lock_word_at(object) = 0; }

void MonitorTable::settle(std::uintptr_t object) {
  Record& record = records_[object];
  std::atomic<std::uint32_t>& word = tables_.lock_word_at(object);
  // From here on, whoever owns or takes the monitor comes back to this function when it exits.
  const std::uint32_t seen = word.fetch_or(kAttention) | kAttention;
  bool is_here = has_token(object, seen);
  if (is_here && (seen & kOwnerMask) == 0) {
    is_here = !try_surrender(object, record, seen);
    if (is_here && !record.has_woken && !record.entrants.empty()) {
      Entrant* next = record.entrants.front();
      record.entrants.pop_front();
      next->state = Entrant::State::woken;
      record.has_woken = true;
      next->thread.signal();
    }
  }
  if (!is_here && !record.entrants.empty() && !std::exchange(record.requested, true)) {
    tokens_.request(TokenKind::monitor, object, hlrc::Right::write);
  }

  const bool exit_must_wake = !record.entrants.empty() && !record.has_woken;
  if (record.unused || record.recalled || exit_must_wake) return;
  word &= ~kAttention;
  if (!record.has_woken && !record.requested && record.wait_set.empty() && record.extra_depth == 0)
    records_.erase(object);
}

bool MonitorTable::try_surrender(std::uintptr_t object, Record& record, std::uint32_t word) {
  const bool wanted_here = record.has_woken || !record.entrants.empty();
  if (!record.recalled || (wanted_here && record.turns_since_recall < kLocalTurns)) return false;
  if (!tables_.lock_word_at(object).compare_exchange_strong(word, word ^ kMoved)) return false;
  record.recalled = false;
  record.turns_since_recall = 0;
  tokens_.surrender(TokenKind::monitor, object, hlrc::Right::write,
                    base::WireWriter().put_all<WaitTicket>(record.wait_set).view());
  record.wait_set.clear();
  return true;
}

}  // namespace cojvm::monitors
