#include "tests/hlrc/runtime_program.hpp"

namespace cojvm::test {
namespace {

using namespace std::chrono_literals;
using heap::Content;
using hlrc::Protection;
using monitors::BarrierOutcome;
using monitors::BarrierStep;
using monitors::WaitResult;

constexpr unsigned kShelfSlots = 8;
constexpr unsigned kPhases = 6;
constexpr unsigned kOperationsPerPhase = 150;  // Of all threads together.
constexpr unsigned kRowPages = 5;

// A cell is | header | serial number | link | further references |. In a weak reference the link is the referent. An
// array of numbers has its serial number first too.
constexpr ClassId kCell{1};
constexpr ClassId kWeakReference{2};
constexpr ClassId kNumbers{3};
constexpr std::uint32_t kSerialOffset = 8;
constexpr std::uint32_t kLinkOffset = 16;
constexpr std::uint32_t kCellBytes = 24;
// A record is | header | serial number | long | narrow fields |.
constexpr ClassId kRecord{4};
constexpr std::uint32_t kLongOffset = 16;
constexpr std::uint32_t kNarrowOffset = 24;
constexpr std::uint32_t kRecordBytes = kNarrowOffset + 12 * heap::kHalfSlotBytes;

heap::Object* as_object(std::uintptr_t address) { return reinterpret_cast<heap::Object*>(address); }

template <typename... Arguments>
void require(bool holds, fmt::format_string<Arguments...> format, Arguments&&... arguments) {
  if (!holds) throw Violation(fmt::format(format, std::forward<Arguments>(arguments)...));
}

}  // namespace

void stop_on_violation(const std::function<void()>& action) try { action(); } catch (const Violation& violation) {
  base::fatal("{}", violation.what());
}

Runtime::Runtime(const base::Options& options, Site& site, World& world)
    : site(site),
      threads(site, world.fibers),
      heap(options, site, threads),
      monitors(site, threads, heap),
      world_(world) {
  heap.set_client(*this);
  heap.report_collections([&world](const heap::CollectionReport& report) {
    const Tally alone =
        report.kind == heap::CollectionReport::Kind::of_node ? Tally::node_collection : Tally::young_collection;
    ++world.tallies[raw(report.is_of_whole_heap() ? Tally::cluster_collection : alone)];
  });
  site.set_handler(dsm::Channel::vm, dsm::InFaultHandler::unsafe, [this](NodeId, base::ByteView message) {
    letters.push_back(base::WireReader(message).get<Letter>());
  });
}

bool Runtime::is_allocated(std::uintptr_t address) const {
  return starts_object(*reinterpret_cast<const heap::Granule*>(granule_table + address / heap::kGranuleBytes));
}

// The world moves on in the middle of marking.
const heap::Shape& Runtime::shape_of(ClassId id) {
  static const std::array<heap::Shape, 5> shapes{
      {{},
       {.instance_bytes = kCellBytes, .reference_offsets = {kLinkOffset}},
       {.instance_bytes = kCellBytes, .strength = heap::ReferenceStrength::weak, .referent_offset = kLinkOffset},
       {.is_array = true, .content = Content::bytes8},
       {.instance_bytes = kRecordBytes, .split_offsets = {24, 32, 40, 48, 56, 64}}}};
  if (world_.fibers.is_in_thread() && world_.dice.chance(10)) world_.fibers.yield();
  return shapes.at(raw(id));
}

void Runtime::visit_roots(const std::function<void(heap::Object*)>& visit) {
  for (const std::uintptr_t object : statics) visit(as_object(object));
  for (const Letter& letter : letters) visit(as_object(letter.object));
}

/// One of the program's threads. It lies on that thread's stack, which makes roots of the objects that it holds.
class Program::Actor {
 public:
  Actor(Program& program, Runtime& runtime, unsigned number)
      : program_(program),
        world_(program.world_),
        dice_(world_.dice),
        checker_(program.checker_),
        runtime_(runtime),
        number_(number),
        thread_(runtime.threads, runtime.heap) {
    runtime.granule_table = thread_.granule_table;
  }

  void run() {
    await([&] { return program_.threads_set_up_ == number_; });
    set_up();
    ++program_.threads_set_up_;
    await([&] { return program_.threads_set_up_ == program_.thread_count_; });
    for (unsigned phase = 0; phase < kPhases; ++phase) {
      for (unsigned left = kOperationsPerPhase / program_.thread_count_; left > 0; --left) operate();
      if (phase % 3 == 0) pass_gate();
      meet_impatiently(phase);
      exchange_rows(phase);
    }
    for (Lock& lock : program_.locks_) read_all_under(lock);
  }

 private:
  struct Held {
    std::uintptr_t object = 0;
    std::uint64_t serial = 0;
  };

  void tally(Tally what) { ++world_.tallies[raw(what)]; }
  void await(const std::function<bool()>& condition) {
    thread_.blocked([&] { world_.fibers.await(condition); });
  }
  void maybe_yield() {
    if (dice_.chance(30)) world_.fibers.yield();
  }
  auto& any_of(auto& items) { return items[dice_.below(items.size())]; }

  // Memory.

  std::uint64_t& word_at(std::uintptr_t address, Protection needed) {
    maybe_yield();
    return *reinterpret_cast<std::uint64_t*>(runtime_.site.reach(address, needed));
  }
  std::uint64_t load(std::uintptr_t address) { return word_at(address, Protection::read); }
  void store(std::uintptr_t address, std::uint64_t value) { word_at(address, Protection::write) = value; }

  void read(std::uintptr_t address, std::string_view how) {
    const std::uint64_t value = load(address);
    try {
      checker_.read(number_, address, value);
    } catch (const Violation& violation) {
      throw Violation(fmt::format("{}, {}", how, violation.what()));
    }
  }
  void write(std::uintptr_t address) {
    const std::uint64_t value = ++program_.last_value_;
    store(address, value);
    checker_.write(number_, address, value);
  }

  // Objects.

  Held allocate(ClassId id, std::int32_t length) {
    const bool is_array = id == kNumbers;
    const std::size_t bytes = (is_array        ? heap::kHeaderBytes
                               : id == kRecord ? kRecordBytes
                                               : kCellBytes) +
                              length * heap::kSlotBytes;
    const auto object = reinterpret_cast<std::uintptr_t>(
        thread_.allocate(id, length, bytes, is_array ? Content::bytes8 : Content::references));
    require(object != 0, "the heap is full");
    const std::uint64_t serial = ++program_.last_value_;
    program_.serials_[object] = serial;
    program_.stored_.erase(object + kLinkOffset);
    require(load(object + kSerialOffset) == 0 && load(object + bytes - heap::kSlotBytes) == 0,
            "a new object is not blank");
    store(object + kSerialOffset, serial);
    return {object, serial};
  }

  /// Returns the address of the first free slot of an object that lives for ever.
  std::uintptr_t allocate_static(ClassId id, std::int32_t slots) {
    const std::uintptr_t object = allocate(id, slots + 1).object;
    runtime_.statics.push_back(object);
    return object + (id == kNumbers ? kLinkOffset : kCellBytes);
  }

  void check_object(Held held) {
    if (held.object == 0) return;
    const NodeId owner = runtime_.site.owner_of(held.object);
    const bool is_allocated = program_.runtimes_[raw(owner)].is_allocated(held.object);
    require(is_allocated && program_.serials_.at(held.object) == held.serial, "the reachable object at {:#x} was freed",
            held.object);
    require(load(held.object + kSerialOffset) == held.serial, "the object at {:#x} is not whole", held.object);
    if (owner != runtime_.site.self()) tally(Tally::foreign_object_checked);
  }

  void store_reference(std::uintptr_t slot, Held held) {
    program_.stored_[slot].insert(held.serial);
    store(slot, held.object);
    // The nodes share this process's cards, and each reads only those of its own slice.
    if (runtime_.site.own_slice().contains(slot) && world_.defect != Defect::no_cards)
      heap::dirty_card(as_object(slot));
  }

  Held load_reference(std::uintptr_t slot) {
    const std::uintptr_t object = load(slot);
    if (object == 0) return {};
    const auto latest = program_.serials_.find(object);
    require(latest != program_.serials_.end() && program_.stored_[slot].contains(latest->second),
            "the reachable object at {:#x} was freed, and another has its place", object);
    const Held held{object, latest->second};
    check_object(held);
    return held;
  }

  // Each thread adds its share of the fixed objects, so that all nodes manage some. They are blank, so knowing their
  // addresses takes no synchronization.
  void set_up() {
    const auto new_word = [&] { return allocate_static(kNumbers, 1 + dice_.below(40)); };
    const auto new_object = [&] { return allocate_static(kCell, 0) - kCellBytes; };
    if (number_ < program_.locks_.size()) program_.locks_[number_].object = new_object();
    if (number_ < program_.volatiles_.size()) program_.volatiles_[number_].address = new_word();
    if (number_ == 0 || dice_.chance(40)) program_.barrier_ = new_object();
    if (number_ == 0 || dice_.chance(40)) program_.impatient_barrier_ = new_object();
    if (number_ == 0 || dice_.chance(40)) program_.gate_.object = new_object();
    if (number_ == 0 || dice_.chance(40)) program_.record_ = runtime_.statics.emplace_back(allocate(kRecord, 0).object);
    for (Lock& lock : program_.locks_) lock.guarded.push_back(new_word());
    if (number_ < 4) {
      const std::uintptr_t boxes = allocate_static(kCell, 3);
      for (unsigned box = 0; box < 3; ++box) program_.boxes_.push_back(boxes + box * heap::kSlotBytes);
    }
    // For the next thread, which is on another node, and so draws the homes after it.
    const std::uintptr_t row = allocate_static(kNumbers, kRowPages * dsm::kPageBytes / heap::kSlotBytes);
    for (unsigned page = 0; page < kRowPages; ++page) {
      program_.rows_[(number_ + 1) % program_.thread_count_].push_back(row + page * dsm::kPageBytes);
    }
    const std::uintptr_t shelf = allocate_static(kCell, 2 * dsm::kPageBytes / heap::kSlotBytes);
    program_.shelves_[(number_ + 1) % program_.thread_count_] = (shelf / dsm::kPageBytes + 1) * dsm::kPageBytes;
  }

  /// Only this thread writes its shelf, which another node has made, so the page's home comes here.
  void use_shelf() {
    const std::uintptr_t slot = program_.shelves_.at(number_) + dice_.below(kShelfSlots) * heap::kSlotBytes;
    load_reference(slot);
    store_reference(slot, allocate(kCell, 0));
  }

  void operate() {
    static constexpr std::array kOperations{&Actor::use_monitor,  &Actor::use_monitor, &Actor::use_volatile,
                                            &Actor::use_volatile, &Actor::make_cell,   &Actor::make_cell,
                                            &Actor::use_box,      &Actor::use_box,     &Actor::use_link,
                                            &Actor::make_garbage, &Actor::use_letters, &Actor::use_weak_reference,
                                            &Actor::use_record,   &Actor::use_shelf,   &Actor::use_shelf};
    thread_.poll();
    (this->*any_of(kOperations))();
    check_object(any_of(held_));
    if (dice_.below(300) == 0) runtime_.heap.collect(thread_);
  }

  // Monitors.

  void on_entered(Lock& lock) {
    require(!lock.owner, "two threads own the monitor at {:#x}", lock.object);
    lock.owner = number_;
    checker_.acquire(number_, lock.released);
    tally(Tally::monitor_entry);
  }
  void before_leaving(Lock& lock) {
    checker_.release(number_, lock.released);
    lock.owner.reset();
  }
  void enter(Lock& lock) {
    runtime_.monitors.enter(thread_, as_object(lock.object));
    on_entered(lock);
  }
  void exit(Lock& lock) {
    before_leaving(lock);
    require(runtime_.monitors.exit(thread_, as_object(lock.object)), "a monitor's owner could not exit");
  }

  void wait(Lock& lock, threads::Deadline deadline) {
    lock.wait_set.push_back(number_);
    before_leaving(lock);
    const WaitResult result = runtime_.monitors.wait(thread_, as_object(lock.object), deadline);
    on_entered(lock);
    const bool was_chosen = std::erase(lock.wait_set, number_) == 0;
    const bool may_be_interrupted = result == WaitResult::interrupted && thread_.is_interrupted();
    const bool may_be_timed_out = result == WaitResult::timed_out && world_.fibers.has_passed(deadline);
    require(was_chosen ? result == WaitResult::notified : may_be_interrupted || may_be_timed_out,
            "a wait ended for the wrong reason");
    tally(was_chosen ? Tally::wait_notified : may_be_interrupted ? Tally::wait_interrupted : Tally::wait_timed_out);
  }

  Fibers::Time soon() { return world_.fibers.now() + dice_.below(600) * 1us; }

  void wait_until_interrupted(Lock& lock) {
    world_.call_at(soon(), [this] { thread_.interrupt(); });
    wait(lock, std::nullopt);
    thread_.sleep(std::nullopt);
    thread_.clear_interrupt();
  }

  void use_monitor() {
    Lock& lock = any_of(program_.locks_);
    enter(lock);
    for (unsigned left = 1 + dice_.below(4); left > 0; --left) {
      read(any_of(lock.guarded), "under a monitor");
      if (dice_.chance(60)) write(any_of(lock.guarded));
      if (dice_.chance(8)) wait(lock, soon());
      if (dice_.chance(2)) wait_until_interrupted(lock);
    }
    if (dice_.chance(30)) {
      runtime_.monitors.notify(thread_, as_object(lock.object));
      if (!lock.wait_set.empty()) lock.wait_set.pop_front();
    }
    exit(lock);
    use_monitor_of(any_of(held_));
  }

  /// The tokens of objects that die must come back for those that take their places.
  void use_monitor_of(Held held) {
    if (held.object == 0) return;
    check_object(held);
    runtime_.monitors.enter(thread_, as_object(held.object));
    require(program_.locked_cells_.insert(held.serial).second, "two threads own the monitor at {:#x}", held.object);
    maybe_yield();
    program_.locked_cells_.erase(held.serial);
    require(runtime_.monitors.exit(thread_, as_object(held.object)), "a monitor's owner could not exit");
  }

  void read_all_under(Lock& lock) {
    enter(lock);
    for (const std::uintptr_t address : lock.guarded) read(address, "under a monitor");
    exit(lock);
  }

  void pass_gate() {
    Lock& gate = program_.gate_;
    enter(gate);
    if (++program_.gate_arrivals_ % program_.thread_count_ != 0) {
      wait(gate, std::nullopt);
    } else {
      runtime_.monitors.notify_all(thread_, as_object(gate.object));
      gate.wait_set.clear();
    }
    exit(gate);
  }

  // Volatiles.

  void use_volatile() {
    Volatile& variable = any_of(program_.volatiles_);
    const bool writes = dice_.chance(40);
    if (writes) write(any_of(any_of(program_.rows_)) + heap::kSlotBytes);
    runtime_.monitors.begin_access(thread_, as_object(variable.address),
                                   writes ? monitors::Access::write : monitors::Access::read);
    std::uint64_t& word = word_at(variable.address, writes ? Protection::write : Protection::read);
    checker_.read_latest(number_, variable.address, word);
    checker_.acquire(number_, variable.released);
    if (writes) {
      word = ++program_.last_value_;
      checker_.write(number_, variable.address, word);
      checker_.release(number_, variable.released);
    }
    maybe_yield();
    runtime_.monitors.end_access(thread_);
    read(any_of(any_of(program_.rows_)) + heap::kSlotBytes, "after a volatile access");
    tally(Tally::volatile_access);
  }

  // The barrier.

  monitors::BarrierAnswer ask(std::uintptr_t barrier, BarrierStep step, threads::Deadline deadline = {}) {
    const monitors::BarrierRequest request{.barrier = barrier,
                                           .parties = static_cast<std::int32_t>(program_.thread_count_),
                                           .step = step,
                                           .has_action = barrier == program_.barrier_ && program_.barrier_has_action_};
    return runtime_.monitors.barriers().ask(thread_, request, [&](bool may_give_up) {
      return thread_.await_signal_interruptibly(may_give_up ? deadline : std::nullopt);
    });
  }

  /// The other barrier lies between this and the reset, and between the reset and the next meeting.
  void meet_impatiently(unsigned phase) {
    std::multiset<BarrierOutcome>& outcomes = program_.impatient_outcomes_;
    if (phase % 2 == 0) {
      outcomes.insert(
          ask(program_.impatient_barrier_, BarrierStep::arrive, world_.fibers.now() + dice_.below(6000) * 1us).outcome);
    } else if (number_ == 0) {
      const unsigned all = program_.thread_count_;
      const bool one_broke_it =
          outcomes.count(BarrierOutcome::broken_by_caller) == 1 && outcomes.count(BarrierOutcome::broken) == all - 1;
      require(one_broke_it || outcomes.count(BarrierOutcome::passed) == all,
              "threads disagree on whether a barrier broke");
      const bool is_broken = ask(program_.impatient_barrier_, BarrierStep::reset).outcome == BarrierOutcome::broken;
      require(is_broken == one_broke_it, "a barrier disagrees with its threads on whether it broke");
      tally(is_broken ? Tally::timed_barrier_broken : Tally::timed_barrier_passed);
      outcomes.clear();
    }
  }

  void exchange_rows(unsigned generation) {
    for (const std::uintptr_t address : program_.rows_[number_]) write(address);
    Clock& clock = program_.barrier_clocks_[generation];
    checker_.release(number_, clock);
    ++program_.barrier_arrivals_;
    const monitors::BarrierAnswer answer = ask(program_.barrier_, BarrierStep::arrive);
    require(program_.barrier_arrivals_ >= (generation + 1) * program_.thread_count_, "a barrier opened early");
    checker_.acquire(number_, clock);
    if (answer.outcome == BarrierOutcome::run_action) {
      read(any_of(any_of(program_.rows_)), "after a barrier");
      ++program_.barrier_actions_;
      tally(Tally::barrier_action);
      ask(program_.barrier_, BarrierStep::end_action);
    } else {
      require(answer.outcome == BarrierOutcome::passed, "a barrier broke");
    }
    require(!program_.barrier_has_action_ || program_.barrier_actions_ == generation + 1,
            "a barrier's action ran late");
    require(program_.barrier_indices_[generation].insert(answer.count).second,
            "two threads got one index at a barrier");
    for (unsigned left = 4; left > 0; --left) read(any_of(any_of(program_.rows_)), "after a barrier");
  }

  // Fields of both widths.

  std::uint32_t& narrow_field(Protection needed) {
    maybe_yield();
    const std::uintptr_t address = program_.record_ + kNarrowOffset + number_ * heap::kHalfSlotBytes;
    return *reinterpret_cast<std::uint32_t*>(runtime_.site.reach(address, needed));
  }

  /// No thread ever writes a long that has bits in both halves.
  void use_record() {
    require(narrow_field(Protection::read) == narrow_value_, "a write to a narrow field was undone");
    narrow_field(Protection::write) = ++narrow_value_;
    const std::uint64_t seen = load(program_.record_ + kLongOffset);
    require(seen >> 32 == 0 || seen << 32 == 0, "the long {:#x} is torn", seen);
    store(program_.record_ + kLongOffset, std::uint64_t{dice_.below(2)} << (number_ % 2 * 32));
  }

  // Objects that come and go.

  void make_cell() {
    const Held cell = allocate(kCell, dice_.chance(20) ? dice_.below(400) : 0);
    if (dice_.chance(60)) store_reference(cell.object + kLinkOffset, any_of(held_));
    any_of(held_) = cell;
  }

  void make_garbage() {
    for (unsigned left = 1 + dice_.below(6); left > 0; --left)
      allocate(dice_.chance(50) ? kCell : kNumbers, 1 + dice_.below(4000));
  }

  void use_slot(std::uintptr_t slot) {
    if (dice_.chance(60)) any_of(held_) = load_reference(slot);
    if (dice_.chance(50)) return;
    Held& given = any_of(held_);
    store_reference(slot, given);
    if (dice_.chance(70)) given = {};
  }
  void use_box() { use_slot(any_of(program_.boxes_)); }
  void use_link() {
    spare_ = any_of(held_);
    if (spare_.object != 0) use_slot(spare_.object + kLinkOffset);
    spare_ = {};
  }

  /// As a call between nodes does, a letter carries a reference in no page.
  void use_letters() {
    for (; !runtime_.letters.empty(); tally(Tally::letter_received)) {
      Held& held = any_of(held_);
      held = {runtime_.letters.front().object, runtime_.letters.front().serial};
      runtime_.letters.pop_front();
      check_object(held);
    }
    const auto to = static_cast<NodeId>(dice_.below(runtime_.site.node_count()));
    if (to == runtime_.site.self()) return;
    const Held cell = allocate(kCell, 0);
    base::WireWriter out;
    out.put(Runtime::Letter{cell.object, cell.serial});
    runtime_.site.send(to, dsm::Channel::vm, out.take(), dsm::Ordering::synchronizing);
  }

  void use_weak_reference() {
    if (weak_.object != 0) {
      const bool is_cleared = load_reference(weak_.object + kLinkOffset).object == 0;
      const bool is_held = std::ranges::count(held_, referent_serial_, &Held::serial) != 0;
      require(!is_cleared || !is_held, "a weak reference to a reachable object was cleared");
      if (!is_cleared && dice_.chance(80)) return;
      if (is_cleared) tally(Tally::weak_reference_cleared);
    }
    const Held& referent = any_of(held_);
    weak_ = referent.object != 0 ? allocate(kWeakReference, 0) : Held{};
    referent_serial_ = referent.serial;
    if (weak_.object != 0) store_reference(weak_.object + kLinkOffset, referent);
  }

  Program& program_;
  World& world_;
  Dice& dice_;
  Checker& checker_;
  Runtime& runtime_;
  unsigned number_;
  heap::Mutator thread_;
  std::array<Held, 4> held_{};
  Held spare_;
  Held weak_;
  std::uint64_t referent_serial_ = 0;
  std::uint32_t narrow_value_ = 0;
};

Program::Program(World& world)
    : world_(world),
      thread_count_(world.sites.size() * (world.sites.size() > 4 ? 1 : 1 + world.dice.below(3))),
      running_threads_(thread_count_),
      checker_(thread_count_),
      locks_(1 + world.dice.below(std::min(thread_count_, 3U))),
      volatiles_(1 + world.dice.below(std::min(thread_count_, 3U))),
      rows_(thread_count_),
      barrier_clocks_(kPhases),
      barrier_indices_(kPhases),
      barrier_has_action_(world.dice.chance(50)) {
  const base::Options options{.nodes = world.geometry.nodes,
                              .max_heap_bytes = world.geometry.nodes * (std::uint64_t{4} << 20),
                              .stress = {.collect_often = true}};
  for (Site& site : world.sites) runtimes_.emplace_back(options, site, world);
  for (unsigned number = 0; number < thread_count_; ++number) {
    world.fibers.start("program", [this, number] {
      stop_on_violation([&] { Actor(*this, runtimes_[number % runtimes_.size()], number).run(); });
      --running_threads_;
    });
  }
}

}  // namespace cojvm::test
