#include "dsm/sharing.hpp"

#include "hlrc/verifier.hpp"

namespace cojvm::dsm {
namespace {

constexpr std::size_t kPagesVerifiedPerStep = 64;

std::vector<hlrc::PageRun> runs_of(std::span<const AddressRange> pages) {
  std::vector<hlrc::PageRun> runs(pages.size());
  std::ranges::transform(pages, runs.begin(), pages_of);
  return runs;
}

}  // namespace

Sharing::Sharing(const hlrc::Geometry& geometry, const hlrc::Limits& limits, NodeId self, hlrc::Host& host)
    : position_(geometry, self),
      host_(host),
      protocol_(geometry, limits, self, host),
      escapes_(position_.own_slice()) {}

base::Bytes Sharing::seal(NodeId to, Channel channel, base::Bytes payload) {
  COJVM_CHECK(to != position_.self() && raw(to) < position_.node_count(), "node {} cannot send to node {}",
              raw(position_.self()), raw(to));
  ++messages_sent_[raw(channel)];
  escapes_.note_message(payload);
  payload.push_back(raw(channel));
  return payload;
}

void Sharing::send(NodeId to, Channel channel, base::Bytes payload, Ordering ordering) {
  protocol_.send(to, seal(to, channel, std::move(payload)), ordering);
}

void Sharing::send_with_page(NodeId to, Channel channel, base::Bytes payload, std::uintptr_t address) {
  protocol_.send_with_page(to, seal(to, channel, std::move(payload)), page_of(address));
}

void Sharing::free_pages(std::span<const AddressRange> pages) { protocol_.free(runs_of(pages)); }

std::vector<AddressRange> Sharing::free_unshared_pages(std::span<const AddressRange> pages) {
  const std::vector<hlrc::PageRun> runs = protocol_.free_unshared(runs_of(pages));
  std::vector<AddressRange> shared(runs.size());
  std::ranges::transform(runs, shared.begin(), range_of);
  return shared;
}

std::vector<std::uintptr_t> Sharing::take_pages_to_seal() {
  std::vector<std::uintptr_t> addresses;
  for (const hlrc::PageId page : protocol_.take_pages_to_seal()) addresses.push_back(range_of({page, 1}).begin);
  return addresses;
}

void Sharing::seal_pages(std::vector<SealedPage> pages) {
  for (SealedPage& page : pages) protocol_.seal(page_of(page.address), std::move(page.split_slots));
}

std::size_t Sharing::note_escapes_in_guests() {
  const std::vector<hlrc::PageId> guests = protocol_.guest_pages();
  for (const hlrc::PageId page : guests) references_leaving(page);
  return guests.size() * kPageBytes;
}

// An address that a thread has stored in a copy is in no root and not in the own slice. It shows only in the diff.
std::vector<std::uintptr_t> Sharing::escaped_addresses(std::size_t skip) {
  protocol_.close_interval();
  const std::span<const std::uintptr_t> news = escapes_.all().subspan(skip);
  return {news.begin(), news.end()};
}

void Sharing::references_leaving(hlrc::PageId page) {
  const auto* words = reinterpret_cast<const std::uintptr_t*>(host_.bytes_of(page));
  escapes_.note_words({words, kPageBytes / sizeof(std::uintptr_t)});
}

std::uint64_t Sharing::split_slots(hlrc::PageId page, unsigned first_slot, std::uint64_t slots) {
  const auto bytes_at = [&](std::uintptr_t address) { return host_.bytes_of(page_of(address)) + address % kPageBytes; };
  return split_finder_(range_of({page, 1}).begin + first_slot * sizeof(std::uint64_t), slots, bytes_at);
}

void Sharing::verify_in_turn() {
  const hlrc::Verifier verifier(protocol_);
  if (++unverified_steps_ * kPagesVerifiedPerStep < verifier.pages_to_visit()) return;
  unverified_steps_ = 0;
  const std::optional<std::string> flaw = verifier.find_flaw();
  COJVM_CHECK(!flaw, "the page table of node {} is unsound: {}", raw(position_.self()), *flaw);
}

}  // namespace cojvm::dsm
