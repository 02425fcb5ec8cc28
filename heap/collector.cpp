// The collector thread. A collection stops either this node alone, or all nodes, whose collectors then go through the
// same steps together.
//
// Why a node may collect alone. It frees only objects of its own slice, so it must show that no thread anywhere can
// reach one that it leaves unmarked. Take a path to the object from a root of any node, and on it the last reference
// that is held outside this node's roots and its own view of its slice.
//
// 1. If there is none, the path starts at one of this node's roots and stays in the slice, and the marker follows it.
// 2. Otherwise that reference points into the slice, and the marker follows the rest of the path if it is a root. It
//    lies on another node, in a message, or in a foreign page here. An address begins its life on the
//    node that allocated it, so it has been stored in such a page here, or has left in a page, a diff or a message.
//    dsm::Escapes notes each address that leaves, `escaped_addresses` first sends off the diffs of the copies, and the
//    foreign pages that are at home here are read through. So the reference has escaped, and all that has escaped is a
//    root.
// 3. The marker's view of the slice may lack other nodes' writes. But those store only what another node knew, which
// has escaped, and so is a root already.
//    Where a page's home has moved away, the marker reads a copy, as any thread would.
// 4. The other nodes run on, and the protocol serves them. One may fetch a page, read a reference in it, and overwrite
//    it before the marker has come by. The fetch has then noted the reference, so marking goes on until it has traced
//    every escape and finds no new one. From then on, whatever another node can reach is marked, and so is all that
//    a marked object refers to. A page that leaves later may show addresses of dead objects, but only in slots of dead
//    objects, which no thread reads.
//
// An object's escape is forgotten only when a collection of the cluster has found it dead. The node cannot tell whether
// another holds a referent strongly, so it clears no Reference and drops no weak root. A token can be elsewhere only if
// its object has escaped, so no token needs resetting. Other nodes may have copies of an empty page, with its old kind,
// so such a page is not freed until they can be withdrawn. A hole may be filled at once: that is an ordinary write.
//
// Why a node may collect only its young objects. The old ones keep their marks, so the marker neither frees nor enters
// them, and has to learn in another way of their references to young ones. After a collection there is no young object,
// so each such reference has been stored since. If a thread of this node stored it, its card is dirty. If it came in a
// diff, it has escaped, and is a root by 3; earlier escapes lead only to old objects. With one node, a young object
// that stays unmarked is dead for certain, so References to it are cleared.

#include <algorithm>

#include "base/activity.hpp"
#include "base/counters.hpp"
#include "heap/heap_state.hpp"
#include "heap/marker.hpp"
#include "heap/split_slots.hpp"
#include "heap/weak_client.hpp"

namespace cojvm::heap {
namespace {

base::Counter collection_count("collections");
base::Counter node_collection_count("node_collections");
base::Counter young_collection_count("young_collections");

// Stopping a thread and giving it new buffers takes about as long as marking this much.
constexpr std::uint64_t kEffortPerThread = std::uint64_t{16} << 10;
constexpr std::uint64_t kGuestBytesPerEffort = 4;
constexpr std::uint64_t kAlwaysVerified = 8;
constexpr std::uint64_t kVerifyingPeriod = 7;

/// The client holds locks while it visits, and marking may wait for the protocol thread.
std::vector<Object*> weak_roots_of(WeakClient& client) {
  std::vector<Object*> roots;
  client.visit_weak_roots([&](Object* root) {
    if (root != nullptr) roots.push_back(root);
  });
  return roots;
}

[[gnu::no_sanitize_address]] void append_native_pointers(threads::Words stack, dsm::AddressRange heap,
                                                         std::vector<std::uintptr_t>& pointers) {
  for (const std::uintptr_t word : stack) {
    if (word != 0 && !heap.contains(word)) pointers.push_back(word);
  }
}

}  // namespace

void Heap::State::run_collector() {
  for (;;) {
    std::unique_lock lock(mutex);
    collector_needed.wait(
        lock, [&] { return closing || ordered_collection || is_node_collection_ordered || are_seals_wanted; });
    if (closing) return;
    are_seals_wanted = false;
    const std::optional<SoftReferences> of_cluster = std::exchange(ordered_collection, std::nullopt);
    const Ages ages = !of_cluster && pacer.next_scope() == Scope::young_objects ? Ages::young : Ages::all;
    lock.unlock();

    threads.with_all_stopped([&] {
      const base::ScopedActivity activity(base::Activity::collection);
      for (Mutator* mutator : mutators) retire_buffers(*mutator);
      const CollectionReport report = of_cluster ? begin_cluster_report() : begin_node_report(ages);
      verify([](const Verifier& verifier) { return verifier.check_layout(); });
      of_cluster ? collect_cluster(*of_cluster) : collect_node(ages);
      verify([](const Verifier& verifier) { return verifier.check_swept(); });
      if (node.node_count() > 1) seal_wanted_pages();
      end_report(report);
      collection_count.add();
      lock.lock();
      ++collections;
      is_collection_wanted = is_node_collection_ordered = false;
      const std::uint64_t room = pacer.room();
      lock.unlock();
      collection_ended.notify_all();
      if (ages == Ages::young) return;
      space.trim(room * 5 / 4);  // Fresh memory is slow to touch.
      node.drop_second_mappings();
    });
    if (of_cluster && node.self() == kFirstNode) {
      const std::lock_guard budget_lock(budget_mutex);
      carry_out(budget.on_collected(pacer.cluster_live_bytes()));
    }
  }
}

void Heap::State::collect_node(Ages ages) {
  node_collection_count.add();
  const bool has_peers = node.node_count() > 1;
  Marker marker(node, space, team, client, has_peers ? ReferenceStrength::phantom : ReferenceStrength::soft,
                has_peers ? nullptr : &exchange);
  std::uint64_t card_bytes = 0;
  if (ages == Ages::young) {
    young_collection_count.add();
    verify_cards();
    marker.add_dirty_cards(space.take_dirty_cards());
    card_bytes = marker.root_effort();
  } else {
    space.unmark_all();
  }
  add_own_roots(marker);
  if (weak_client != nullptr) add_weak_roots(marker);
  const std::uint64_t guest_bytes = has_peers ? node.note_escapes_in_guests() : 0;
  has_peers ? trace_with_escapes(marker, ages) : marker.trace();
  const std::vector<std::uint64_t> newly_cleared = has_peers ? Exchange::Words() : marker.process_references();
  verify_marks();
  notify(observers);
  const std::uint64_t live_bytes =
      space.sweep(ages, has_peers ? Space::SharedPages::keep : Space::SharedPages::withdraw);

  std::unique_lock lock(mutex);
  const std::uint64_t allocated_bytes = std::exchange(spent, 0);
  const std::uint64_t used_bytes = pacer.own_live_bytes() + allocated_bytes;
  credit += used_bytes - std::min(used_bytes, live_bytes);
  pacer.note_idle_bytes(space.idle_bytes());
  if (ages == Ages::young) {
    const std::uint64_t effort =
        marker.root_effort() + mutators.size() * kEffortPerThread + guest_bytes / kGuestBytesPerEffort;
    pacer.on_young_collected({allocated_bytes, live_bytes, effort, card_bytes});
  } else {
    pacer.on_node_collected(live_bytes);
  }
  lock.unlock();
  add_cleared_references(newly_cleared);
}

// An address that leads to no object is forgotten, or it would hide the escape of one that is placed there later.
void Heap::State::trace_with_escapes(Marker& marker, Ages ages) {
  const std::size_t first = ages == Ages::young ? old_escapes : 0;
  std::size_t known = first;
  for (unsigned rounds = 0;; ++rounds) {
    const std::vector<std::uintptr_t> escaped = node.escaped_addresses(known);
    if (escaped.empty() && rounds != 0) break;
    known += escaped.size();
    space.note_escaped(escaped);
    marker.add_roots(escaped);
    marker.trace();
  }
  forget_dead_escapes(first, known);
}

void Heap::State::forget_dead_escapes(std::size_t first, std::size_t end) {
  const auto is_dead = [&](std::uintptr_t address) { return !space.overlaps_marked({address, address + 1}); };
  old_escapes = node.forget_escapes(first, end, is_dead);
}

void Heap::State::seal_wanted_pages() {
  const std::vector<std::uintptr_t> addresses = node.take_pages_to_seal();
  if (addresses.empty()) return;
  space.seal(addresses);
  std::vector<dsm::SealedPage> pages;
  pages.reserve(addresses.size());
  for (const std::uintptr_t address : addresses) pages.push_back({address, split_map_of(space, *client, address)});
  node.seal_pages(std::move(pages));
}

// So that their holes can be used again. The channels are drained, so no page is still on its way to being a guest.
void Heap::State::bring_pages_home() {
  // A round comes after the sender's pages, on the same channel.
  node.send_guests_home();
  exchange.round({}, 0, dsm::Ordering::synchronizing);
  node.unseal_all();
  space.unseal_all();
}

void Heap::State::collect_cluster(SoftReferences soft_references) {
  node.pin_homes();
  drain_channels();
  if (node.node_count() > 1) bring_pages_home();
  space.unmark_all();

  const auto traced = soft_references == SoftReferences::keep ? ReferenceStrength::soft : ReferenceStrength::none;
  Marker marker(node, space, team, client, traced, &exchange);
  add_own_roots(marker);
  if (weak_client != nullptr) add_weak_roots_in_use(marker);
  marker.trace();
  std::vector<std::uint64_t> newly_cleared = marker.process_references();
  verify_marks();
  if (weak_client != nullptr) forget_dead_weak_roots(marker);

  notify(observers);
  notify(cluster_observers);
  if (node.node_count() > 1) forget_dead_escapes(0, SIZE_MAX);
  finish_collection(space.sweep(Ages::all, Space::SharedPages::withdraw), std::move(newly_cleared));
  node.unpin_homes();
}

// Verifying costs as much as collecting, so a long run has only some of its collections verified. Their period shares
// no factor with that of the cluster's collections.
void Heap::State::verify(const std::function<Flaw(const Verifier&)>& check) const {
  if (!options.stress.collect_often || (collections >= kAlwaysVerified && collections % kVerifyingPeriod != 0)) return;
  const Flaw flaw = check(Verifier(space));
  COJVM_CHECK(!flaw, "the heap of node {} is unsound: {}", raw(node.self()), *flaw);
}

void Heap::State::verify_marks() const {
  if (client == nullptr) return;
  verify([&](const Verifier& verifier) { return verifier.check_marks(*client, node.heap_range()); });
}

void Heap::State::verify_cards() const {
  if (client == nullptr) return;
  const auto escaped = [&] {
    return node.node_count() > 1 ? node.escaped_addresses(0) : std::vector<std::uintptr_t>();
  };
  verify([&](const Verifier& verifier) { return verifier.check_cards(*client, escaped); });
}

CollectionReport Heap::State::begin_node_report(Ages ages) {
  const std::lock_guard lock(mutex);
  return {.kind = ages == Ages::young ? CollectionReport::Kind::of_young_objects : CollectionReport::Kind::of_node,
          .began_at = node.nano_time(),
          .bytes_before = pacer.cluster_live_bytes() + spent};
}

CollectionReport Heap::State::begin_cluster_report() {
  using Kind = CollectionReport::Kind;
  CollectionReport report{.began_at = node.nano_time()};
  std::unique_lock lock(mutex);
  const std::uint64_t own_bytes = pacer.own_live_bytes() + spent;
  lock.unlock();

  std::vector<Exchange::Words> requests(node.node_count());
  if (has_program_asked.exchange(false)) requests[raw(kFirstNode)] = {raw(node.self())};
  const Exchange::Result all = exchange.round(std::move(requests), own_bytes);
  report.kind =
      std::ranges::all_of(all.words, &Exchange::Words::empty) ? Kind::of_cluster : Kind::of_cluster_on_request;
  report.bytes_before = all.sum;
  return report;
}

void Heap::State::end_report(CollectionReport report) {
  if (report.is_of_whole_heap() && node.self() != kFirstNode) return;
  report.ended_at = node.nano_time();
  std::unique_lock lock(mutex);
  report.bytes_after = pacer.cluster_live_bytes();
  lock.unlock();
  post(kFirstNode, base::WireWriter().put(MessageKind::report).put(report));
}

void Heap::State::add_own_roots(Marker& marker) {
  const auto add_root = [&](Object* object) { marker.add_root(object); };
  if (client != nullptr) client->visit_roots(add_root);
  threads.visit_stacks([&](std::span<const std::uintptr_t> stack) { marker.add_roots(stack); });
  const std::lock_guard lock(mutex);
  for (Object* reference : cleared_references) add_root(reference);
}

void Heap::State::add_weak_roots(Marker& marker) {
  for (Object* root : weak_roots_of(*weak_client)) marker.add_root(root);
}

void Heap::State::add_weak_roots_in_use(Marker& marker) {
  std::vector<std::uintptr_t> pointers;
  threads.visit_stacks([&](threads::Words stack) { append_native_pointers(stack, node.heap_range(), pointers); });
  std::vector<Object*> roots;
  weak_client->visit_roots_in_use(NativePointers(std::move(pointers)), [&](Object* root) { roots.push_back(root); });
  for (Object* root : roots) marker.add_root(root);

  std::vector<Exchange::Words> ids(node.node_count());
  for (const ClassId id : weak_client->classes_known_by_id()) ids[raw(kFirstNode)].push_back(raw(id));
  for (const Exchange::Words& of_node : exchange.round(std::move(ids), 0).words) {
    for (const std::uint64_t word : of_node) {
      const auto id = static_cast<ClassId>(word);
      id == WeakClient::kAnyClass ? add_weak_roots(marker) : marker.add_root(client->shape_of(id).anchor);
    }
  }
}

void Heap::State::forget_dead_weak_roots(Marker& marker) {
  std::vector<Object*> dead = marker.dead_among(weak_roots_of(*weak_client));
  std::ranges::sort(dead);
  weak_client->forget(dead);
}

void Heap::State::notify(const std::vector<Observer>& which) {
  for (const Observer& observer : which)
    observer([&](dsm::AddressRange range) { return space.overlaps_marked(range); });
}

// Afterwards every home has all writes to its pages, and no message that may hold a reference is in flight. A handler
// may pass a message on, so rounds go on until one passes in which no node sent any. That round comes, since only
// running threads start such a chain.
void Heap::State::drain_channels() {
  std::optional<std::uint64_t> sent_before;
  for (;;) {
    const std::uint64_t sent = node.messages_sent(dsm::Channel::vm);
    if (exchange.round({}, sent_before != sent, dsm::Ordering::synchronizing).sum == 0) return;
    sent_before = sent;
  }
}

void Heap::State::finish_collection(std::uint64_t own_live_bytes, std::vector<std::uint64_t> newly_cleared) {
  std::unique_lock lock(mutex);
  const std::uint64_t taken_bytes = own_live_bytes + promised;
  spent = 0;
  credit = 0;
  lock.unlock();

  std::vector<Exchange::Words> words(node.node_count());
  words[raw(kFirstNode)] = std::move(newly_cleared);
  const Exchange::Result result = exchange.round(std::move(words), taken_bytes, dsm::Ordering::synchronizing);

  lock.lock();
  ++cluster_collections;
  pacer.on_cluster_collected(own_live_bytes, result.sum);
  lock.unlock();
  for (const Exchange::Words& references : result.words) add_cleared_references(references);
}

void Heap::State::add_cleared_references(std::span<const std::uint64_t> references) {
  if (references.empty()) return;
  std::unique_lock lock(mutex);
  for (const std::uint64_t reference : references) cleared_references.push_back(reinterpret_cast<Object*>(reference));
  lock.unlock();
  client->references_cleared();
}

}  // namespace cojvm::heap
