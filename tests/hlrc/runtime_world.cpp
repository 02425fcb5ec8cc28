#include "tests/hlrc/runtime_world.hpp"

#include <sys/mman.h>
#include <unistd.h>

#include <csignal>

#include "monitors/token_service.hpp"
#include "tests/hlrc/checker.hpp"

namespace cojvm::test {
namespace {

using namespace std::chrono_literals;
using dsm::AddressRange;
using dsm::Channel;
using dsm::Ordering;
using hlrc::Protection;

constexpr std::uint32_t kPagesPerSlice = 8192;
constexpr std::uint64_t kMostSteps = 5'000'000;

World* the_world = nullptr;

extern "C" void on_real_fault(int /*signal*/, siginfo_t* info, void* /*context*/) {
  const auto address = reinterpret_cast<std::uintptr_t>(info->si_addr);
  const Site& any = the_world->sites.front();
  COJVM_CHECK(any.heap_range().contains(address), "a wild access to {:#x}", address);
  COJVM_CHECK(the_world->fibers.is_in_thread(), "a handler touched the heap at {:#x}", address);
  the_world->sites[raw(any.owner_of(address))].fault(address);
}

// The defects know this much of the monitors' messages: a last byte that is a TokenKind means a message for that kind's
// holder, and a token's key follows the first byte of any other.
bool is_notification(Channel channel, base::ByteView payload) {
  return channel == Channel::monitors && payload.back() == raw(monitors::TokenKind::monitor);
}
monitors::TokenKind granted_kind(base::ByteView payload) { return static_cast<monitors::TokenKind>(payload[1] & 1); }

hlrc::Limits pick_limits(Dice& dice) {
  if (dice.chance(30)) return {.boundaries = 64, .cached_pages = 24, .twins = 4, .batch_pages = 4, .few_pages = 2};
  return {.twins = 64, .batch_pages = 8, .few_pages = dice.chance(50) ? 2U : 64U, .least_claiming_bytes = 0};
}

}  // namespace

Site::Site(World& world, const hlrc::Limits& limits, NodeId self)
    : SliceOwner(world.geometry, self), world_(world), sharing_(world.geometry, limits, self, *this) {
  const int file = memfd_create("simulated-node", 0);
  const AddressRange heap = heap_range();
  const AddressRange slice = own_slice();
  COJVM_CHECK(file >= 0 && ftruncate(file, heap.size()) == 0, "no memory for a node");
  constexpr int kRights = PROT_READ | PROT_WRITE;
  void* whole = mmap(nullptr, heap.size(), kRights, MAP_SHARED, file, 0);
  void* own = mmap(reinterpret_cast<void*>(slice.begin), slice.size(), kRights, MAP_SHARED | MAP_FIXED_NOREPLACE, file,
                   slice.begin - heap.begin);
  COJVM_CHECK(whole != MAP_FAILED && own != MAP_FAILED, "cannot map a node's memory");
  memory_ = static_cast<std::uint8_t*>(whole);
  close(file);
}

std::uint8_t* Site::reach(std::uintptr_t address, Protection needed) {
  while (sharing_.protocol().protection(dsm::page_of(address)) < needed) fault(address);
  return memory_ + (address - dsm::kHeapBase);
}

void Site::fault(std::uintptr_t address) {
  hlrc::Protocol& protocol = sharing_.protocol();
  const hlrc::PageId page = dsm::page_of(address);
  const hlrc::Fault fault = protocol.on_fault(page);
  sharing_.verify_in_turn();
  if (fault == hlrc::Fault::pending) world_.fibers.await([&] { return !protocol.is_pending(page); });
}

void Site::receive(NodeId from, base::ByteView message) {
  sharing_.protocol().receive(from, message);
  sharing_.verify_in_turn();
}

void Site::set_handler(Channel channel, dsm::InFaultHandler safety, dsm::Handler handler) {
  dispatcher_.set_handler(channel, safety, std::move(handler));
}

void Site::send(NodeId to, Channel channel, base::Bytes payload, Ordering ordering) {
  if (world_.defect == Defect::lost_notification && is_notification(channel, payload) && world_.dice.chance(30)) return;
  if (world_.defect == Defect::plain_collection_rounds && channel == Channel::heap) ordering = Ordering::plain;
  if (world_.defect == Defect::unnoted_messages && channel == Channel::vm) {
    payload.push_back(raw(channel));
    return sharing_.protocol().send(to, std::move(payload), ordering);
  }
  sharing_.send(to, channel, std::move(payload), ordering);
}

void Site::send_with_page(NodeId to, Channel channel, base::Bytes payload, std::uintptr_t address) {
  const Defect of_its_kind = granted_kind(payload) == monitors::TokenKind::monitor ? Defect::plain_monitor_grant
                                                                                   : Defect::plain_volatile_grant;
  if (world_.defect == of_its_kind) return sharing_.send(to, channel, std::move(payload), Ordering::plain);
  sharing_.send_with_page(to, channel, std::move(payload), address);
}

void Site::acquire_deferred() {
  if (world_.defect != Defect::barrier_without_acquire) sharing_.protocol().acquire_deferred();
}

void Site::call_at(dsm::Clock::time_point time, std::function<void()> action) {
  world_.call_at(time, std::move(action));
}

dsm::Clock::time_point Site::now() const { return world_.fibers.now(); }

// What the thread is about to wait for may happen first.
void Site::help_until(const std::function<bool()>& /*is_done*/) {
  if (world_.dice.chance(50)) world_.fibers.yield();
}

void Site::allocate_pages(AddressRange pages, hlrc::PageKind kind) {
  sharing_.protocol().allocate(dsm::pages_of(pages), kind);
}

void Site::free_pages(std::span<const AddressRange> pages) {
  sharing_.free_pages(pages);
  sharing_.verify_in_turn();
}

std::vector<AddressRange> Site::free_unshared_pages(std::span<const AddressRange> pages) {
  return sharing_.free_unshared_pages(pages);
}

void Site::pin_homes() {
  sharing_.protocol().pin_homes();
  world_.fibers.await([&] { return !sharing_.protocol().is_moving_homes(); });
}

void Site::seal_pages(std::vector<dsm::SealedPage> pages) {
  for (dsm::SealedPage& page : pages) {
    if (world_.defect == Defect::blank_split_maps) std::ranges::fill(page.split_slots, 0);
  }
  sharing_.seal_pages(std::move(pages));
}

void Site::send_guests_home() {
  world_.tallies[raw(Tally::guest_sent_home)] += sharing_.protocol().guest_pages().size();
  sharing_.protocol().send_guests_home();
  world_.fibers.await([&] { return !sharing_.protocol().is_moving_homes(); });
}

std::size_t Site::note_escapes_in_guests() {
  is_marking_ = false;
  return world_.defect == Defect::unnoted_guests ? 0 : sharing_.note_escapes_in_guests();
}

// The other nodes get time to fetch and overwrite while this one marks.
std::vector<std::uintptr_t> Site::escaped_addresses(std::size_t skip) {
  while (world_.dice.chance(97)) world_.fibers.yield();
  std::vector<std::uintptr_t> escaped = sharing_.escaped_addresses(skip);
  if (std::exchange(is_marking_, true) && !escaped.empty()) ++world_.tallies[raw(Tally::escape_while_marking)];
  while (world_.dice.chance(97)) world_.fibers.yield();
  return escaped;
}

void Site::protect(hlrc::PageRun pages, Protection protection) {
  const AddressRange range = dsm::range_of(pages);
  const AddressRange own{std::max(range.begin, own_slice().begin), std::min(range.end, own_slice().end)};
  if (own.begin >= own.end) return;
  constexpr int kRights[] = {PROT_NONE, PROT_READ, PROT_READ | PROT_WRITE};
  mprotect(reinterpret_cast<void*>(own.begin), own.size(), kRights[raw(protection)]);
}

void Site::drop_bytes(hlrc::PageRun pages) { std::memset(bytes_of(pages.first), 0, pages.count * dsm::kPageBytes); }

void Site::transmit(NodeId to, base::Bytes message) { world_.transmit(self(), to, std::move(message)); }

void Site::references_leaving(hlrc::PageId page) {
  if (world_.defect != Defect::unnoted_pages) sharing_.references_leaving(page);
}

std::uint64_t Site::split_slots(hlrc::PageId page, unsigned first_slot, std::uint64_t slots) {
  if (world_.defect == Defect::no_slot_split) return 0;
  return world_.defect == Defect::every_slot_split ? slots : sharing_.split_slots(page, first_slot, slots);
}

void Site::count(hlrc::Event event, std::uint64_t times) {
  if (event == hlrc::Event::home_moved) world_.tallies[raw(Tally::home_moved)] += times;
}

World::World(Dice& dice, std::uint16_t nodes, Defect defect, Tallies& tallies)
    : dice(dice),
      defect(defect),
      tallies(tallies),
      geometry{nodes, dsm::kPageBytes, kPagesPerSlice, dsm::kHeapBase},
      wires_(nodes * nodes),
      delivery_percent_(20 + dice.below(60)) {
  const hlrc::Limits limits = pick_limits(dice);
  for (std::uint16_t node = 0; node < nodes; ++node) sites.emplace_back(*this, limits, NodeId{node});
  for (Wire& wire : wires_) wire.percent_speed = dice.chance(20) ? 5 : 100;

  the_world = this;
  struct sigaction action{};
  action.sa_sigaction = on_real_fault;
  action.sa_flags = SA_SIGINFO;
  sigaction(SIGSEGV, &action, nullptr);
}

void World::transmit(NodeId from, NodeId to, base::Bytes message) {
  const unsigned index = raw(from) * geometry.nodes + raw(to);
  if (wires_[index].messages.empty()) busy_wires_.push_back(index);
  wires_[index].messages.push_back(std::move(message));
}

void World::run(const std::function<bool()>& is_done) {
  for (std::uint64_t& steps = tallies[raw(Tally::step)]; !is_done(); ++steps) {
    if (steps == kMostSteps) throw Violation("no progress: the threads never finish");
    if (!step()) throw Violation("no progress: every thread waits for ever");
  }
}

/// False if nothing happened, and nothing ever will.
bool World::step() {
  fibers.pass_time(1us);
  if (!timers_.empty() && timers_.begin()->first <= fibers.now()) {
    timers_.extract(timers_.begin()).mapped()();
    return true;
  }
  if (!busy_wires_.empty() && dice.chance(delivery_percent_)) {
    deliver_one();
    return true;
  }
  Site& site = sites[dice.below(sites.size())];
  if (dice.below(2000) == 0) site.publish();
  if (site.run_handlers() || fibers.run_one()) return true;
  const bool has_handled = std::ranges::any_of(sites, &Site::run_handlers);
  return has_handled || !busy_wires_.empty() || !timers_.empty() || fibers.has_sleeper_with_deadline();
}

// As on a real node, the protocol may be several messages ahead of the handlers.
void World::deliver_one() {
  const unsigned position = dice.below(busy_wires_.size());
  const unsigned index = busy_wires_[position];
  Wire& wire = wires_[index];
  if (!dice.chance(wire.percent_speed)) return;
  const base::Bytes message = std::move(wire.messages.front());
  wire.messages.pop_front();
  if (wire.messages.empty()) busy_wires_.erase(busy_wires_.begin() + position);
  Site& receiver = sites[index % geometry.nodes];
  receiver.receive(static_cast<NodeId>(index / geometry.nodes), message);
  if (dice.chance(70)) receiver.run_handlers();
}

}  // namespace cojvm::test
