#pragma once

#include "monitors/monitors.hpp"
#include "monitors/token_service.hpp"

namespace cojvm::monitors {

/// The slow paths of volatile accesses: getting a block's token, and giving it up once no access is in flight.
class AccessTable final : TokenHolder {
 public:
  AccessTable(const SideTables& tables, TokenService& tokens, threads::Registry& threads);

  /// Returns with the right held and the thread's access in flight.
  void begin(threads::Thread& thread, std::uintptr_t address, Access access);
  void end(const void* entry);

 private:
  /// Whether the end of an access has to come to `end`.
  enum class Ending : std::uint8_t { unnoticed, reported };

  struct Waiter {
    threads::Thread& thread;
    std::uintptr_t address;  ///< On the waiter's stack, this keeps the object and so its token alive.
    hlrc::Right right;
    bool served = false;
  };
  /// Exists only while something is under way.
  struct Block {
    std::vector<Waiter*> waiters;
    bool requested = false;
    bool unused = false;                  ///< Since the grant.
    std::optional<hlrc::Right> recalled;  ///< The right that was held until then.
  };

  void granted(std::uintptr_t address, hlrc::Right right, base::ByteView cargo) override;
  void recalled(std::uintptr_t address, hlrc::Right keep) override;
  void share(std::vector<std::uintptr_t>& addresses) override;
  void given(std::uintptr_t address) override;
  void forgotten(std::uintptr_t address) override;

  hlrc::Right right_at(std::uintptr_t address) const;
  void set_entry(std::uintptr_t address, hlrc::Right right, Ending ending);
  /// Takes whatever step the block's state allows.
  void settle(std::uintptr_t address);

  SideTables tables_;
  TokenService& tokens_;
  threads::Registry& threads_;
  std::unordered_map<std::uintptr_t, Block> blocks_;
};

}  // namespace cojvm::monitors
