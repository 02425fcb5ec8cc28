#include "hlrc/tokens.hpp"

#include <bit>
#include <map>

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
      return host_.granted(key, right, in.rest());
    case MessageKind::forget:
      while (!in.rest().empty()) host_.forgotten(in.get<TokenKey>());
      return;
  }
  COJVM_CHECK(false, "node {} sent a token message of unknown kind {}", raw(from), raw(kind));
}

void Tokens::on_request(TokenKey key, Request request) {
  Entry& entry = directory_.try_emplace(key, Entry{.holders = only(self_)}).first->second;
  entry.is_migratory |= (entry.holders & only(request.node)) != 0 && std::popcount(entry.holders) == 2;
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
    post(node, MessageKind::grant, key, right, entry.cargo);
    entry.cargo.clear();
  }
  if (entry.requests.empty() && entry.exclusive && entry.holders == only(self_) && !entry.is_migratory)
    directory_.erase(key);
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
