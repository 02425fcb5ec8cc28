#pragma once

#include <list>

#include "monitors/monitors.hpp"
#include "monitors/token_service.hpp"

namespace cojvm::monitors {

/// The slow paths of monitors: queues of threads, wait sets, and the token's comings and goings.
///
/// The lock word alone says who owns a monitor, and a running thread may take a free one ahead of those that sleep.
/// The wait set travels with the token. A waiter counts as notified exactly if, owning the monitor again, it no longer
/// finds itself there.
class MonitorTable final : TokenHolder {
 public:
  MonitorTable(const SideTables& tables, TokenService& tokens);

  /// Takes the monitor, or enters it again, if that needs no waiting.
  bool try_enter(threads::Thread& thread, std::uintptr_t object);
  void enter(threads::Thread& thread, std::uintptr_t object);
  bool is_queued(threads::ThreadNumber thread, std::uintptr_t object);

  // The calling thread owns the monitor.
  void exit(std::uintptr_t object);
  WaitResult wait(threads::Thread& thread, std::uintptr_t object, threads::Deadline deadline);
  void notify(std::uintptr_t object, std::size_t most_threads);

 private:
  /// Names one call of `wait` in the cluster: a serial number times kMaxNodes, plus its node.
  enum class WaitTicket : std::uint64_t {};

  /// On the stack of a thread that wants the monitor, where it also keeps the object alive.
  struct Entrant {
    enum class State : std::uint8_t { apart, queued, woken };
    threads::Thread& thread;
    std::uintptr_t object;
    State state = State::apart;
  };
  /// Exists only while it has something to hold.
  struct Record {
    std::list<Entrant*> entrants;
    std::vector<WaitTicket> wait_set;
    std::uint64_t extra_depth = 0;  ///< Entries beyond what the lock word can count.
    unsigned turns_since_recall = 0;
    bool has_woken = false;  ///< An entrant is on its way to try again, so exits need not wake another.
    bool requested = false;
    bool unused = false;  ///< Since the grant.
    bool recalled = false;
  };

  void granted(std::uintptr_t object, hlrc::Right right, base::ByteView cargo) override;
  void recalled(std::uintptr_t object, hlrc::Right keep) override;
  void forgotten(std::uintptr_t object) override;
  void told(base::WireReader& in) override;

  bool has_token(std::uintptr_t object, std::uint32_t word) const;
  bool try_take(threads::Thread& thread, std::uintptr_t object);
  void acquire(TokenService::Section& section, Entrant& entrant);
  void release(std::uintptr_t object, NextUse next_use);
  void end_wait(WaitTicket ticket);
  /// Takes whatever step the monitor's state allows.
  void settle(std::uintptr_t object);
  bool try_surrender(std::uintptr_t object, Record& record, std::uint32_t word);

  SideTables tables_;
  TokenService& tokens_;
  std::unordered_map<std::uintptr_t, Record> records_;
  std::unordered_map<WaitTicket, Entrant*> waiting_;
  std::uint64_t waits_ = 0;
};

}  // namespace cojvm::monitors
