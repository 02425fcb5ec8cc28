#pragma once

#include <functional>
#include <map>
#include <optional>

#include "hlrc/protocol.hpp"
#include "hlrc/tokens.hpp"

namespace cojvm::test {

/// A deliberate defect in the world around the protocol, which the checker has to notice.
enum class Sabotage : std::uint8_t {
  none,
  /// Some write notices invalidate nothing.
  dropped_notice,
  /// Some diffs reach the home's memory well after the protocol has applied them.
  late_diff,
  /// Tokens travel without a release and an acquire.
  plain_token,
  /// Pages of references are passed off as pages of numbers.
  unguarded_references,
  /// A manager that gives the right to read away goes on writing.
  careless_gift,
  /// What a kernel writes to a page that has been taken from its device is forgotten.
  lost_snapshot,
};

/// The real page and token protocols, on memory and an MMU made of vectors.
class SimulatedNode final : hlrc::Host, hlrc::TokenHost {
 public:
  struct Surroundings {
    std::function<void(NodeId to, base::Bytes)> transmit;
    /// Lets the node's threads run in the middle of a protocol step.
    std::function<void()> interleave;
    std::function<bool(unsigned percent)> chance;
    /// A page that the token guards.
    std::function<hlrc::PageId(hlrc::TokenKey)> page_of;
  };
  /// So many keys in a row have one manager, and are neighbours.
  static constexpr unsigned kNeighbours = 4;

  SimulatedNode(const hlrc::Geometry& geometry, const hlrc::Limits& limits, NodeId self, Sabotage sabotage,
                Surroundings surroundings);

  /// Memory at a heap offset, or null if the MMU forbids the access.
  std::uint8_t* try_access(std::uint64_t offset, hlrc::Protection needed);
  void fault(std::uint64_t offset);
  void receive(NodeId from, base::ByteView message);
  /// Throws a Violation if the verifier finds a flaw. Each fault and message does this.
  void check_pages() const;
  hlrc::Protocol& protocol() { return protocol_; }
  std::uint64_t times(hlrc::Event event) { return events_[event]; }

  /// Whether tokens are surrendered with deferred acquires. Their messages then wait for `handle_tokens`.
  bool defers = false;
  bool has_token_messages() const { return !token_messages_.empty(); }
  void handle_tokens();

  /// Starts using a token, or else asks for it. A use with the right to write excludes the node's other threads.
  bool try_use(hlrc::TokenKey key, hlrc::Right right);
  void end_use(hlrc::TokenKey key);
  hlrc::Right right_to(hlrc::TokenKey key) { return token(key).right; }

 private:
  struct Token {
    hlrc::Right right;
    unsigned users = 0;
    bool exclusive = false;
    bool requested = false;
    /// What the thread that asked still waits for. A gift may serve it before the grant.
    hlrc::Right awaited = hlrc::Right::none;
    /// Granted and not yet used.
    bool unused = false;
    std::optional<hlrc::Right> recall;
  };

  std::uint8_t* bytes_of(hlrc::PageId page) override;
  void protect(hlrc::PageRun pages, hlrc::Protection protection) override;
  bool is_untouched(hlrc::PageId page) override { return !touched_[raw(page)]; }
  void drop_bytes(hlrc::PageRun pages) override;
  void transmit(NodeId to, base::Bytes message) override { surroundings_.transmit(to, std::move(message)); }
  void deliver(NodeId from, base::ByteView payload) override;
  void references_leaving(hlrc::PageId /*page*/) override {}
  std::uint64_t split_slots(hlrc::PageId /*page*/, unsigned /*first_slot*/, std::uint64_t /*slots*/) override {
    return 0;
  }
  void seals_wanted() override { are_seals_wanted_ = true; }
  void wait_ended() override {}
  void count(hlrc::Event event, std::uint64_t times) override { events_[event] += times; }

  NodeId manager_of(hlrc::TokenKey key) override {
    return static_cast<NodeId>(raw(key) / kNeighbours % geometry_.nodes);
  }
  void transmit(NodeId to, base::Bytes message, hlrc::Ordering ordering) override;
  void transmit_grant(NodeId to, base::Bytes message, hlrc::TokenKey key) override;
  void granted(hlrc::TokenKey key, hlrc::Right right, base::ByteView cargo) override;
  void recalled(hlrc::TokenKey key, hlrc::Right keep) override;
  std::vector<hlrc::TokenKey> neighbourhood_of(hlrc::TokenKey key) override;
  void share(std::vector<hlrc::TokenKey>& keys) override;
  void given(hlrc::TokenKey key) override;
  void forgotten(hlrc::TokenKey key) override { tokens_held_.erase(key); }

  Token& token(hlrc::TokenKey key);
  void answer_recall(hlrc::TokenKey key);
  void receive_with_late_diffs(NodeId from, base::ByteView message);

  hlrc::Geometry geometry_;
  hlrc::Limits limits_;
  NodeId self_;
  Sabotage sabotage_;
  Surroundings surroundings_;
  base::SparseArray<std::uint8_t> memory_;
  std::vector<hlrc::Protection> protection_;
  std::vector<bool> touched_;
  hlrc::Protocol protocol_;
  hlrc::Tokens tokens_;
  std::map<hlrc::TokenKey, Token> tokens_held_;
  std::vector<std::pair<NodeId, base::Bytes>> token_messages_;
  bool are_seals_wanted_ = false;
  std::map<hlrc::Event, std::uint64_t> events_;
  std::vector<std::pair<std::size_t, std::uint8_t>> late_bytes_;
};

}  // namespace cojvm::test
