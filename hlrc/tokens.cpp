#include "hlrc/tokens.hpp"

#include <bit>
#include <map>
#include <utility>

namespace cojvm::hlrc {
namespace {

template <typename Visit>
void for_each_node(std::uint64_t nodes, Visit visit) {
  for (; nodes != 0; nodes &= nodes - 1) visit(static_cast<NodeId>(std::countr_zero(nodes)));
}

}  // namespace

void Tokens::request(TokenKey key, Right right) { post(host_.manager_of(key), MessageKind::request, key, right); }

void Tokens::surrender(TokenKey key, Right held, base::ByteView cargo) {
  post(host_.manager_of(key), MessageKind::surrender, key, held, cargo);
}

void Tokens::post(NodeId to, MessageKind kind, TokenKey key, Right right, base::ByteView rest) {
  base::Bytes message = base::WireWriter().put(kind).put(key).put(right).append(rest.data(), rest.size()).take();
  if (to == self_) {
    local_messages_.push_back(std::move(message));
  } else if (kind == MessageKind::grant) {
    host_.transmit_grant(to, std::move(message), key);
  } else {
    host_.transmit(to, std::move(message), kind == MessageKind::surrender ? Ordering::synchronizing : Ordering::plain);
  }
}

void Tokens::deliver_local() {
  while (!local_messages_.empty()) {
    const base::Bytes message = std::move(local_messages_.front());
    local_messages_.pop_front();
    receive(self_, message);
  }
}

void Tokens::receive(NodeId from, base::ByteView message) {
  base::WireReader in(message);
  const auto kind = in.get<MessageKind>();
  const auto key = in.get<TokenKey>();
  const auto right = in.get<Right>();
  switch (kind) {
    case MessageKind::request:
      return on_request(key, {from, right});
    case MessageKind::recall:
      return host_.recalled(key, right);
    case MessageKind::surrender:
      return on_surrender(key, from, right, in.rest());
    case MessageKind::grant:
      return on_grant(key, right, in);
    case MessageKind::forget:
      while (!in.rest().empty()) host_.forgotten(in.get<TokenKey>());
      return;
  }
  COJVM_CHECK(false, "node {} sent a token message of unknown kind {}", raw(from), raw(kind));
}

void Tokens::on_request(TokenKey key, Request request) {
  const auto [found, is_new] = directory_.try_emplace(key, Entry{.holders = only(self_)});
  Entry& entry = found->second;
  if (is_new && request.right == Right::read) gifts_.on_first_read(request.node);
  if (request.right == Right::write && std::exchange(entry.is_gift, false))
    for_each_node(entry.holders, [&](NodeId reader) { gifts_.on_gift_recalled(reader); });
  const bool is_upgrade = request.right == Right::write && (entry.holders & only(request.node)) != 0;
  entry.is_migratory |= is_upgrade && std::popcount(entry.holders) == 2;
  entry.requests.push_back(request);
  serve(key, entry);
}

void Tokens::on_surrender(TokenKey key, NodeId from, Right held, base::ByteView cargo) {
  const auto found = directory_.find(key);
  COJVM_CHECK(found != directory_.end() && (found->second.awaited & only(from)) != 0,
              "node {} surrendered token {:#x} unasked", raw(from), raw(key));
  Entry& entry = found->second;
  entry.awaited &= ~only(from);
  entry.exclusive = false;
  Right& wanted = entry.requests.front().right;
  if (wanted != Right::read) entry.holders &= ~only(from);
  if (held == Right::reserved) entry.is_migratory = false;
  if (wanted == Right::reserved && !entry.is_migratory) wanted = Right::read;
  entry.cargo.assign(cargo.begin(), cargo.end());
  serve(key, entry);
}

void Tokens::on_grant(TokenKey key, Right right, base::WireReader& in) {
  if (const auto gifts = in.get_all<std::uint8_t>(); !gifts.empty()) {
    const std::vector<TokenKey> neighbours = host_.neighbourhood_of(key);
    for (const std::uint8_t place : gifts) host_.given(neighbours.at(place));
  }
  host_.granted(key, right, in.rest());
}

// The manager has acquired from the last writer of each token that nobody may write, and its grant passes that on.
std::vector<std::uint8_t> Tokens::make_gifts(TokenKey key, NodeId reader) {
  const std::vector<TokenKey> neighbours = host_.neighbourhood_of(key);
  std::vector<TokenKey> unused;
  std::ranges::copy_if(neighbours, std::back_inserter(unused), [&](TokenKey one) { return !directory_.contains(one); });
  if (!unused.empty()) host_.share(unused);
  for (const TokenKey shared : unused)
    directory_[shared] = {.holders = only(self_), .exclusive = false, .is_gift = true, .was_gift = true};

  std::vector<std::uint8_t> gifts;
  for (std::size_t place = 0; place < neighbours.size(); ++place) {
    const auto found = directory_.find(neighbours[place]);
    if (found == directory_.end()) continue;
    Entry& entry = found->second;
    if (entry.exclusive || entry.is_migratory || !entry.requests.empty() || (entry.holders & only(reader)) != 0)
      continue;
    entry.holders |= only(reader);
    gifts.push_back(place);
  }
  return gifts;
}

void Tokens::serve(TokenKey key, Entry& entry) {
  while (entry.awaited == 0 && !entry.requests.empty()) {
    if (Right& wanted = entry.requests.front().right; wanted == Right::read && entry.exclusive && entry.is_migratory) {
      wanted = Right::reserved;
    }
    const auto [node, right] = entry.requests.front();
    if (right != Right::read || entry.exclusive) entry.awaited = entry.holders & ~only(node);
    const Right keep = right == Right::read ? Right::read : Right::none;
    for_each_node(entry.awaited, [&](NodeId holder) { post(holder, MessageKind::recall, key, keep); });
    if (entry.awaited != 0) return;

    entry.requests.erase(entry.requests.begin());
    entry.holders |= only(node);
    entry.exclusive = right != Right::read;
    const bool has_gifts = right == Right::read && node != self_ && gifts_.deserves_gifts(node);
    base::WireWriter rest;
    rest.put_all<std::uint8_t>(has_gifts ? make_gifts(key, node) : std::vector<std::uint8_t>());
    post(node, MessageKind::grant, key, right, rest.append(entry.cargo.data(), entry.cargo.size()).view());
    entry.cargo.clear();
  }
  const bool is_in_first_state = entry.requests.empty() && entry.exclusive && entry.holders == only(self_);
  if (is_in_first_state && !entry.is_migratory && !entry.was_gift) directory_.erase(key);
}

void Tokens::forget(const std::function<bool(TokenKey)>& is_dead) {
  std::map<NodeId, base::WireWriter> keys_by_node;
  std::erase_if(directory_, [&](const auto& item) {
    if (!item.second.requests.empty() || !is_dead(item.first)) return false;
    for_each_node(item.second.holders | only(self_), [&](NodeId node) { keys_by_node[node].put(item.first); });
    return true;
  });
  for (const auto& [node, keys] : keys_by_node) post(node, MessageKind::forget, TokenKey{}, Right::none, keys.view());
}

}  // namespace cojvm::hlrc
