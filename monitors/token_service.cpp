#include "monitors/token_service.hpp"

#include "base/counters.hpp"
#include "monitors/side_tables.hpp"

namespace cojvm::monitors {
namespace {

using hlrc::TokenKey;

// About the cost of a hand-over.
constexpr std::chrono::microseconds kTenure{30};
constexpr std::size_t kNeighbourhoodBytes = 4 * dsm::kPageBytes;
// A message's last byte is this, or the TokenKind whose holder it is for.
constexpr std::uint8_t kForTokens = 0xff;

base::Counter tokens_granted("tokens_granted");
base::Counter tokens_given("tokens_given");

TokenKey key_of(TokenKind kind, std::uintptr_t address) { return TokenKey{address | raw(kind)}; }
TokenKind kind_of(TokenKey key) { return static_cast<TokenKind>(raw(key) & 1); }
std::uintptr_t address_of(TokenKey key) { return raw(key) & ~std::uintptr_t{1}; }

}  // namespace

TokenService::TokenService(dsm::Messenger& node) : node_(node), tokens_(node.self(), *this) {
  node.set_handler(dsm::Channel::monitors, dsm::InFaultHandler::safe,
                   [this](NodeId from, base::ByteView message) { on_message(from, message); });
}

void TokenService::request(TokenKind kind, std::uintptr_t address, hlrc::Right right) {
  tokens_.request(key_of(kind, address), right);
}

void TokenService::surrender(TokenKind kind, std::uintptr_t address, hlrc::Right held, base::ByteView cargo) {
  tokens_.surrender(key_of(kind, address), held, cargo);
}

void TokenService::first_use_ended(TokenKind kind, std::uintptr_t address, NextUse next_use) {
  const TokenKey key = key_of(kind, address);
  if (next_use == NextUse::soon) tenure_slot(key) = {key, node_.now() + kTenure};
  if (const std::optional<hlrc::Right> recall = unused_.extract(key).mapped()) recalled(key, *recall);
}

void TokenService::tell(NodeId to, TokenKind kind, base::Bytes message) {
  message.push_back(raw(kind));
  node_.send(to, dsm::Channel::monitors, std::move(message), dsm::Ordering::plain);
}

void TokenService::forget(const std::function<bool(TokenKind, std::uintptr_t)>& is_dead) {
  tokens_.forget([&](TokenKey key) { return is_dead(kind_of(key), address_of(key)); });
}

NodeId TokenService::manager_of(TokenKey key) { return node_.owner_of(address_of(key)); }

void TokenService::transmit(NodeId to, base::Bytes message, dsm::Ordering ordering) {
  message.push_back(kForTokens);
  node_.send(to, dsm::Channel::monitors, std::move(message), ordering);
}

void TokenService::transmit_grant(NodeId to, base::Bytes message, TokenKey key) {
  message.push_back(kForTokens);
  node_.send_with_page(to, dsm::Channel::monitors, std::move(message), address_of(key));
}

void TokenService::on_message(NodeId from, base::ByteView message) {
  COJVM_CHECK(!message.empty(), "node {} sent an empty monitor message", raw(from));
  const base::ByteView body = message.first(message.size() - 1);
  const Section section(*this);
  if (message.back() == kForTokens) return tokens_.receive(from, body);
  base::WireReader in(body);
  holders_.at(message.back())->told(in);
}

void TokenService::granted(TokenKey key, hlrc::Right right, base::ByteView cargo) {
  tokens_granted.add();
  unused_.try_emplace(key);
  holder_of(key).granted(address_of(key), right, cargo);
}

void TokenService::recalled(TokenKey key, hlrc::Right keep) {
  if (const auto unused = unused_.find(key); unused != unused_.end()) {
    unused->second = keep;
  } else if (const Tenure& tenure = tenure_slot(key); tenure.key == key && node_.now() < tenure.end) {
    node_.call_at(tenure.end, [this, key, keep] {
      const Section section(*this);
      holder_of(key).recalled(address_of(key), keep);
    });
  } else {
    holder_of(key).recalled(address_of(key), keep);
  }
}

// Only blocks are ever read.
std::vector<TokenKey> TokenService::neighbourhood_of(TokenKey key) {
  const std::uintptr_t first = address_of(key) & ~(kNeighbourhoodBytes - 1);
  std::vector<TokenKey> keys;
  keys.reserve(kNeighbourhoodBytes / block::kBytes);
  for (std::size_t offset = 0; offset < kNeighbourhoodBytes; offset += block::kBytes)
    keys.push_back(key_of(TokenKind::block, first + offset));
  return keys;
}

void TokenService::share(std::vector<TokenKey>& keys) {
  std::vector<std::uintptr_t> addresses(keys.size());
  std::ranges::transform(keys, addresses.begin(), address_of);
  holders_[raw(TokenKind::block)]->share(addresses);
  keys.clear();
  for (const std::uintptr_t address : addresses) keys.push_back(key_of(TokenKind::block, address));
}

void TokenService::given(TokenKey key) {
  tokens_given.add();
  holder_of(key).given(address_of(key));
}

void TokenService::forgotten(TokenKey key) { holder_of(key).forgotten(address_of(key)); }

TokenHolder& TokenService::holder_of(TokenKey key) { return *holders_[raw(kind_of(key))]; }

TokenService::Tenure& TokenService::tenure_slot(TokenKey key) { return tenures_[raw(key) % tenures_.size()]; }

}  // namespace cojvm::monitors
