#pragma once

#include <array>
#include <mutex>
#include <optional>
#include <unordered_map>

#include "dsm/messenger.hpp"
#include "hlrc/tokens.hpp"
#include "threads/scheduler.hpp"

namespace cojvm::monitors {

/// A token's key is its address, with its kind in the lowest bit.
enum class TokenKind : std::uint8_t { monitor, block };

/// What a node expects once it has used a token.
enum class NextUse : std::uint8_t { unlikely, soon };

/// The owner of one kind of token's local state. Called within a Section.
class TokenHolder {
 public:
  virtual ~TokenHolder() = default;
  /// Some thread is waiting for it. No recall comes until `TokenService::first_use_ended`.
  virtual void granted(std::uintptr_t address, hlrc::Right right, base::ByteView cargo) = 0;
  virtual void recalled(std::uintptr_t address, hlrc::Right keep) = 0;
  virtual void forgotten(std::uintptr_t address) = 0;
  /// As in hlrc::TokenHost, for the kind that can be read.
  virtual void share(std::vector<std::uintptr_t>& addresses) { addresses.clear(); }
  virtual void given(std::uintptr_t /*address*/) {}
  /// What another node passed to `TokenService::tell`.
  virtual void told(base::WireReader& /*in*/) {}
};

/// Runs the token protocol over the node's messages, and lets each grant be used for a moment before it is recalled:
/// without that, contending nodes would get one operation per hand-over, or none.
class TokenService final : hlrc::TokenHost {
 public:
  /// Guards all slow paths of this layer. The protocol thread takes it, so no heap access or safepoint may lie within.
  class Section {
   public:
    explicit Section(TokenService& service) : service_(service) { enter(); }
    ~Section() { leave(); }
    Section(const Section&) = delete;
    Section& operator=(const Section&) = delete;

    /// Leaves the section for the time of `body`.
    template <typename Body>
    void outside(Body body) {
      leave();
      body();
      enter();
    }

   private:
    void enter() {
      late_wakes_.emplace();
      service_.mutex_.lock();
    }
    void leave() {
      service_.tokens_.deliver_local();
      service_.mutex_.unlock();
      late_wakes_.reset();
    }
    TokenService& service_;
    std::optional<threads::LateWakes> late_wakes_;
  };

  explicit TokenService(dsm::Messenger& node);
  void set_holder(TokenKind kind, TokenHolder& holder) { holders_[raw(kind)] = &holder; }
  NodeId self() const { return node_.self(); }
  bool has_peers() const { return node_.node_count() > 1; }

  // These are called within a Section.
  void request(TokenKind kind, std::uintptr_t address, hlrc::Right right);
  void surrender(TokenKind kind, std::uintptr_t address, hlrc::Right held, base::ByteView cargo);
  /// If the next is likely to be soon, the token stays a little longer. May call the holder's `recalled`.
  void first_use_ended(TokenKind kind, std::uintptr_t address, NextUse next_use);
  void tell(NodeId to, TokenKind kind, base::Bytes message);
  void forget(const std::function<bool(TokenKind, std::uintptr_t)>& is_dead);

 private:
  struct Tenure {
    hlrc::TokenKey key;
    dsm::Clock::time_point end;
  };

  NodeId manager_of(hlrc::TokenKey key) override;
  void transmit(NodeId to, base::Bytes message, dsm::Ordering ordering) override;
  void transmit_grant(NodeId to, base::Bytes message, hlrc::TokenKey key) override;
  void granted(hlrc::TokenKey key, hlrc::Right right, base::ByteView cargo) override;
  void recalled(hlrc::TokenKey key, hlrc::Right keep) override;
  std::vector<hlrc::TokenKey> neighbourhood_of(hlrc::TokenKey key) override;
  void share(std::vector<hlrc::TokenKey>& keys) override;
  void given(hlrc::TokenKey key) override;
  void forgotten(hlrc::TokenKey key) override;

  void on_message(NodeId from, base::ByteView message);
  TokenHolder& holder_of(hlrc::TokenKey key);
  Tenure& tenure_slot(hlrc::TokenKey key);

  dsm::Messenger& node_;
  std::array<TokenHolder*, 2> holders_{};
  std::mutex mutex_;
  hlrc::Tokens tokens_;
  // Tokens granted and not yet used, each with the recall that waits for that.
  std::unordered_map<hlrc::TokenKey, std::optional<hlrc::Right>> unused_;
  std::array<Tenure, 61> tenures_{};  // A collision only cuts a tenure short.
};

}  // namespace cojvm::monitors
