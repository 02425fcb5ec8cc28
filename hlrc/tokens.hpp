#pragma once

#include <deque>
#include <functional>
#include <unordered_map>

#include "base/wire.hpp"
#include "hlrc/gift_policy.hpp"

// A token gives one node the right to write, or many the right to read. Its manager holds it at first, serves requests
// in order, and takes the token back before granting it again. Surrenders and grants synchronize, so a holder has seen
// all that earlier holders did.
//
// A grant for reading may take along, as gifts, the rights to read those neighbouring tokens that can be had at once.

namespace cojvm::hlrc {

enum class TokenKey : std::uint64_t {};
enum class Right : std::uint8_t {
  none,
  read,
  /// Granted for a read, since a write tends to follow. The holder may go on to `write` without asking.
  reserved,
  write,
};

class TokenHost {
 public:
  virtual ~TokenHost() = default;

  virtual NodeId manager_of(TokenKey key) = 0;
  /// To another node, in order.
  virtual void transmit(NodeId to, base::Bytes message, Ordering ordering) = 0;
  /// The same for a grant, which synchronizes. Its receiver is about to use what the token guards.
  virtual void transmit_grant(NodeId to, base::Bytes message, TokenKey key) = 0;
  /// `cargo` is what the last writer surrendered with the token.
  virtual void granted(TokenKey key, Right right, base::ByteView cargo) = 0;
  /// The host must come down to `keep` and then call `surrender`, now or later.
  virtual void recalled(TokenKey key, Right keep) = 0;
  /// At most 256 tokens of the same manager, the same on all nodes. They may include `key`.
  virtual std::vector<TokenKey> neighbourhood_of(TokenKey key) = 0;
  /// For tokens in their first state: comes down to `read` at once, and takes out of `keys` those for which it cannot.
  virtual void share(std::vector<TokenKey>& keys) = 0;
  /// The node may read, though it has not asked. If it has asked meanwhile, that grant is still to come.
  virtual void given(TokenKey key) = 0;
  /// The token is back in its first state: the manager may write, and nobody else has a right.
  virtual void forgotten(TokenKey key) = 0;
};

/// One node's part in all tokens. Calls must not overlap. The host hears of rights only from `receive` and
/// `deliver_local`. Its `granted`, `recalled` and `forgotten` may call `request` and `surrender`.
class Tokens {
 public:
  Tokens(NodeId self, TokenHost& host, const GiftPolicy& gifts = GiftPolicy())
      : self_(self), host_(host), gifts_(gifts) {}

  /// For a right that this node lacks, and at most once until the grant.
  void request(TokenKey key, Right right);
  /// `held` is the right that the node had until the recall.
  void surrender(TokenKey key, Right held, base::ByteView cargo);
  void receive(NodeId from, base::ByteView message);
  /// Handles the messages that this node has sent to itself.
  void deliver_local();

  /// Resets the tokens managed here that no node is using or asking for. No node may use them again until it has
  /// received a later message from this one.
  void forget(const std::function<bool(TokenKey)>& is_dead);

 private:
  enum class MessageKind : std::uint8_t { request, recall, surrender, grant, forget };

  struct Request {
    NodeId node;
    Right right;
  };
  struct Entry {
    NodeSet holders = 0;
    NodeSet awaited = 0;  ///< Recalled on behalf of the first request.
    bool exclusive = true;
    bool is_migratory = false;  ///< One node after the other reads and then writes.
    bool is_gift = false;       ///< Until its first recall.
    bool was_gift = false;      ///< The entry then stays, so that a wrong guess is not repeated.
    std::vector<Request> requests;
    base::Bytes cargo;
  };

  void post(NodeId to, MessageKind kind, TokenKey key, Right right, base::ByteView rest = {});
  void on_request(TokenKey key, Request request);
  void on_surrender(TokenKey key, NodeId from, Right held, base::ByteView cargo);
  void on_grant(TokenKey key, Right right, base::WireReader& in);
  void serve(TokenKey key, Entry& entry);
  /// Returns the places in the neighbourhood of the tokens that the reader now holds too.
  std::vector<std::uint8_t> make_gifts(TokenKey key, NodeId reader);

  NodeId self_;
  TokenHost& host_;
  GiftPolicy gifts_;
  std::unordered_map<TokenKey, Entry> directory_;  // A token that is in its first state has no entry.
  std::deque<base::Bytes> local_messages_;
};

}  // namespace cojvm::hlrc
