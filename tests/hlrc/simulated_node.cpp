#include "tests/hlrc/simulated_node.hpp"

#include "hlrc/verifier.hpp"
#include "tests/hlrc/checker.hpp"

namespace cojvm::test {

using hlrc::Ordering;
using hlrc::PageId;
using hlrc::Protection;
using hlrc::Right;
using hlrc::TokenKey;

SimulatedNode::SimulatedNode(const hlrc::Geometry& geometry, const hlrc::Limits& limits, NodeId self, Sabotage sabotage,
                             Surroundings surroundings)
    : geometry_(geometry),
      limits_(limits),
      self_(self),
      sabotage_(sabotage),
      surroundings_(std::move(surroundings)),
      memory_(std::size_t{geometry.page_count()} * geometry.page_bytes),
      protection_(geometry.page_count()),
      touched_(geometry.page_count()),
      protocol_(geometry, limits, self, *this),
      tokens_(self, *this, hlrc::GiftPolicy(0)) {
  std::fill_n(protection_.begin() + raw(geometry.first_page_of(self)), geometry.pages_per_slice, Protection::write);
}

std::uint8_t* SimulatedNode::try_access(std::uint64_t offset, Protection needed) {
  const std::size_t page = offset / geometry_.page_bytes;
  if (protection_[page] < needed) return nullptr;
  if (needed == Protection::write) touched_[page] = true;
  return &memory_[offset];
}

void SimulatedNode::fault(std::uint64_t offset) {
  protocol_.on_fault(static_cast<PageId>(offset / geometry_.page_bytes));
  check_pages();
}

void SimulatedNode::receive(NodeId from, base::ByteView message) {
  if (sabotage_ == Sabotage::late_diff) {
    receive_with_late_diffs(from, message);
  } else {
    protocol_.receive(from, message);
  }
  if (!defers) handle_tokens();
  if (std::exchange(are_seals_wanted_, false)) {
    const hlrc::SplitMap no_splits(geometry_.page_bytes / sizeof(std::uint64_t) / 64);
    for (const PageId page : protocol_.take_pages_to_seal()) protocol_.seal(page, no_splits);
  }
  check_pages();
}

void SimulatedNode::handle_tokens() {
  if (defers) protocol_.acquire_deferred();
  for (const auto& [sender, payload] : std::exchange(token_messages_, {})) {
    tokens_.receive(sender, payload);
    tokens_.deliver_local();
  }
}

void SimulatedNode::receive_with_late_diffs(NodeId from, base::ByteView message) {
  const std::size_t first = std::size_t{raw(geometry_.first_page_of(self_))} * geometry_.page_bytes;
  const base::Bytes before(&memory_[first], &memory_[first] + geometry_.pages_per_slice * geometry_.page_bytes);
  const auto interleave = std::exchange(surroundings_.interleave, [] {});
  protocol_.receive(from, message);
  surroundings_.interleave = interleave;
  if (!late_bytes_.empty() && surroundings_.chance(20)) {
    for (const auto& [offset, value] : std::exchange(late_bytes_, {})) memory_[offset] = value;
  } else if (late_bytes_.empty() && surroundings_.chance(20)) {
    for (std::size_t i = 0; i < before.size(); ++i) {
      if (memory_[first + i] != before[i])
        late_bytes_.emplace_back(first + i, std::exchange(memory_[first + i], before[i]));
    }
  }
}

void SimulatedNode::check_pages() const {
  if (const auto flaw = hlrc::Verifier(protocol_).find_flaw()) throw Violation(*flaw);
  std::size_t boundaries = 0;
  for (std::size_t page = 1; page < protection_.size(); ++page)
    boundaries += protection_[page] != protection_[page - 1];
  if (sabotage_ == Sabotage::none && boundaries > limits_.boundaries * 3 / 2 + 2 * limits_.batch_pages)
    throw Violation("too many mappings");
}

std::uint8_t* SimulatedNode::bytes_of(PageId page) {
  surroundings_.interleave();
  touched_[raw(page)] = true;
  return &memory_[std::size_t{raw(page)} * geometry_.page_bytes];
}

void SimulatedNode::protect(hlrc::PageRun pages, Protection protection) {
  if (sabotage_ == Sabotage::dropped_notice && protection == Protection::none && surroundings_.chance(10)) return;
  for (PageId page = pages.first; page < pages.end(); ++page) {
    if (protection_[raw(page)] == protection) continue;
    surroundings_.interleave();
    protection_[raw(page)] = protection;
  }
  surroundings_.interleave();
}

void SimulatedNode::drop_bytes(hlrc::PageRun pages) {
  std::fill_n(bytes_of(pages.first), pages.count * geometry_.page_bytes, 0);
  std::fill_n(touched_.begin() + raw(pages.first), pages.count, false);
}

void SimulatedNode::deliver(NodeId from, base::ByteView payload) {
  token_messages_.emplace_back(from, base::Bytes(payload.begin(), payload.end()));
}

void SimulatedNode::transmit(NodeId to, base::Bytes message, Ordering ordering) {
  if (ordering == Ordering::plain || sabotage_ == Sabotage::plain_token)
    return protocol_.send(to, std::move(message), Ordering::plain);
  protocol_.send(to, std::move(message), defers ? Ordering::deferred : Ordering::synchronizing);
}

void SimulatedNode::transmit_grant(NodeId to, base::Bytes message, TokenKey key) {
  if (sabotage_ == Sabotage::plain_token) return transmit(to, std::move(message), Ordering::plain);
  protocol_.send_with_page(to, std::move(message), surroundings_.page_of(key));
}

SimulatedNode::Token& SimulatedNode::token(TokenKey key) {
  return tokens_held_.try_emplace(key, Token{manager_of(key) == self_ ? Right::write : Right::none}).first->second;
}

bool SimulatedNode::try_use(TokenKey key, Right right) {
  Token& held = token(key);
  if (held.right == Right::reserved) held.right = std::max(held.right, right);
  if (held.right < right && !std::exchange(held.requested, true)) {
    held.awaited = right;
    tokens_.request(key, right);
    tokens_.deliver_local();
  }
  const bool is_free = right == Right::write ? held.users == 0 : !held.exclusive;
  if (held.right < right || !is_free || (held.recall && !held.unused)) return false;
  ++held.users;
  held.exclusive = right == Right::write;
  held.unused = false;
  if (right >= held.awaited) held.awaited = Right::none;
  return true;
}

void SimulatedNode::end_use(TokenKey key) {
  --token(key).users;
  token(key).exclusive = false;
  answer_recall(key);
  tokens_.deliver_local();
}

void SimulatedNode::granted(TokenKey key, Right right, base::ByteView /*cargo*/) {
  Token& held = token(key);
  held.right = right;
  held.requested = false;
  held.unused = held.awaited != Right::none;
}

void SimulatedNode::recalled(TokenKey key, Right keep) {
  token(key).recall = keep;
  answer_recall(key);
}

std::vector<TokenKey> SimulatedNode::neighbourhood_of(TokenKey key) {
  std::vector<TokenKey> keys(kNeighbours);
  for (unsigned index = 0; index < kNeighbours; ++index)
    keys[index] = TokenKey{raw(key) / kNeighbours * kNeighbours + index};
  return keys;
}

void SimulatedNode::share(std::vector<TokenKey>& keys) {
  std::erase_if(keys, [&](TokenKey key) { return token(key).users != 0 || token(key).requested || token(key).unused; });
  if (sabotage_ == Sabotage::careless_gift) return;
  for (const TokenKey key : keys) token(key).right = Right::read;
}

void SimulatedNode::given(TokenKey key) { token(key).right = Right::read; }

void SimulatedNode::answer_recall(TokenKey key) {
  Token& held = token(key);
  if (!held.recall || held.users != 0 || held.unused) return;
  tokens_.surrender(key, std::exchange(held.right, *std::exchange(held.recall, std::nullopt)), {});
}

}  // namespace cojvm::test
